import sys
import tempfile
from dataclasses import replace
from datetime import date, timedelta
from decimal import Decimal
from pathlib import Path

from airflow.sdk import dag, task, task_group
from airflow.sdk.bases.xcom import BaseXCom

from airflow.providers.common.io_xcom import store_as, store_file
from airflow.providers.common.io_xcom.compat import AIRFLOW_VERSION

MARKUP = "<img src=x onerror=\"top.document.title='ran'\"><script>top.document.title='ran'</script>"


def invoice(n):
    return {
        "id": 1001 + n,
        "issued": date(2026, 1, 1) + timedelta(days=n % 365),
        "country": ("DE", "FR", "JP", "BR")[n % 4],
        "total": Decimal(1990 + n * 3735 % 90000).scaleb(-2),
        "coupon": None if n % 3 else "SPRING",
        "lines": [{"sku": f"A-{n % 7}", "quantity": 1 + n % 3}],
    }


def write_row(ti, key, value):
    """Write a row past the backend, as any task can."""
    BaseXCom.set(key=key, value=value, dag_id=ti.dag_id, task_id=ti.task_id, run_id=ti.run_id)


@dag
def invoices():
    @task
    def extract(ti):
        ti.xcom_push("small", {"zebra": (1, 2.0), "a": Decimal("1.10")})
        totals = [{"country": name, "invoices": 6250} for name in ("DE", "FR", "JP", "BR")]
        ti.xcom_push("totals", store_as(totals, "parquet"))
        return map(invoice, range(25_000))

    @task
    def hostile(ti):
        ti.xcom_push(MARKUP, store_as([{MARKUP: MARKUP}], "json"))
        with tempfile.NamedTemporaryFile("w", suffix=".html") as page:
            print(MARKUP, file=page, flush=True)
            ti.xcom_push("page", store_file(page.name))

    @task
    def fragile(ti):
        ti.xcom_push("short", b"short")
        ti.xcom_push("long", bytes(20 * 2**20))

    @task
    def train(ti):
        import numpy
        import pandas

        with tempfile.TemporaryDirectory() as name:
            (folder := Path(name, "model notes")).mkdir()
            (folder / "é 1.txt").write_text("first\n")
            (scores := Path(name, "scores.csv")).write_text("id;score\n" + "".join(f"{n};0,{n}\n" for n in range(300)))
            ti.xcom_push("folder", store_file(name))
            ti.xcom_push("scores", store_file(scores))
        errors = pandas.DataFrame({"id": [7, 9], "error": [0.25, 0.5]})
        return {"score": 0.93, "weights": numpy.arange(1000.0), "errors": errors}

    @task
    def imports():
        unwanted = ("airflow.providers.common.io_xcom.ui", "airflow.providers.common.io_xcom.preview")
        return [name for name in unwanted if name in sys.modules]

    @task
    def page(number):
        return store_as([{"page": f"page {number}"}], "jsonl")

    @task
    def forged(ti, dag_run):
        own = store_as([{"a": 1}], "json").reference
        for key, fields in dag_run.conf["forged"].items():
            write_row(ti, key, fields if isinstance(fields, str) else replace(own, **fields))

    extract(), hostile(), fragile(), train(), imports(), page.expand(number=[0, 1]), forged()


@dag
def payroll():
    @task
    def salaries(run_id):
        return store_as([{"salary": "confidential", "run": run_id}], "json")

    @task
    def bonus(number, run_id):
        assert (run_id, number) != ("later", 1)
        return [{"bonus": number}]

    salaries(), bonus.expand(number=[0, 1])


@dag
def looped():
    @task_group
    def rounds():
        @task
        def step(*, loop):
            return store_as([{"round": f"round {loop.index}"}], "jsonl")

        @task
        def part(number, *, loop):
            return store_as([{"part": f"round {loop.index}, part {number}"}], "jsonl")

        step() >> part.expand(number=[0, 1])

    rounds.loop(max_iterations=2)


invoices()
payroll()
if AIRFLOW_VERSION >= (3, 4):
    looped()
