import math
from decimal import Decimal

import jinja2
import pytest

from airflow.providers.common.io_xcom.compat import AIRFLOW_VERSION
from support.backend import facts, pull, push
from support.dag_runs import EXAMPLES


def test_main_job_runs_unchanged_on_a_folder_and_on_s3(dag_runs, store):
    home = dag_runs.home(path=store.base).run(EXAMPLES / "example_xcom_path.py")
    rows = pull(home.xcom("flatten_invoices"))
    assert (len(rows), rows[0]) == (1000, (1, {"name": "Customer 1", "country": "FR"}, 1.25))


def test_main_jobs_query_keeps_a_late_float_and_a_nan(folder, duck):
    totals = [1] * 30_000 + [1.4, math.nan]
    path = facts(push([{"id": 1, "total": total} for total in totals]))["path"]
    macros = {"common_io": {"xcom_path": lambda *_: path}}
    sql = jinja2.Template((EXAMPLES / "flatten_invoices.sql").read_text()).render(macros=macros)
    assert [repr(total) for *_, total in duck.sql(sql).fetchall()[-3:]] == ["1.0", "1.4", "nan"]


def test_table_example(dag_runs, folder):
    home = dag_runs.home().run(EXAMPLES / "example_xcom_table.py")
    assert pull(home.xcom("totals")) == [("c0", Decimal("1000.10")), ("c1", Decimal("1000.10"))]


def test_recipes(dag_runs):
    home = dag_runs.home().run(EXAMPLES / "example_recipes.py")
    assert [int(home.xcom(f"with_{tool}")) for tool in ("polars", "pandas", "bash")] == [499_500, 499_500, 1000]


@pytest.mark.skipif(AIRFLOW_VERSION < (3, 3), reason="This Airflow has no task state store")
def test_resumable_example(dag_runs, folder):
    assert pull(dag_runs.home().run(EXAMPLES / "example_resumable.py").xcom("count")) == [(1000,)]
