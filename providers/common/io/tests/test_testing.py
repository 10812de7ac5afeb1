import os
import re
import subprocess
import sys
import textwrap
from datetime import date
from pathlib import Path

import pytest
from airflow.sdk import Asset, Metadata, Variable, get_current_context
from airflow.sdk.execution_time import task_runner

from airflow.providers.common.io_xcom import resumable, store_as, store_file
from airflow.providers.common.io_xcom.backend import XComObjectStorageBackend as Backend
from airflow.providers.common.io_xcom.compat import AIRFLOW_VERSION
from airflow.providers.common.io_xcom.errors import UnstorableValueError
from airflow.providers.common.io_xcom.settings import settings
from airflow.providers.common.io_xcom.testing import local_run
from support.dag_runs import TESTS

ROWS = [{"day": date(2027, 1, 2), "pair": (1, 2)}]


def test_example_in_the_manual_needs_no_settings_and_no_database(tmp_path):
    (code,) = re.findall(r"code-block:: python\n((?:\n|   .*\n)+)", (TESTS.parent / "docs/testing.rst").read_text())
    (script := tmp_path / "example.py").write_text(textwrap.dedent(code) + "test_totals_cover_every_page()\n")
    env = {name: value for name, value in os.environ.items() if not name.startswith("AIRFLOW")}
    done = subprocess.run([sys.executable, script], env=env | {"AIRFLOW_HOME": str(tmp_path)}, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    assert not (tmp_path / "airflow.db").exists()


@pytest.mark.parametrize("threshold", [0, 10_000])
def test_values_come_back_by_task_key_and_index(threshold):
    with local_run(threshold=threshold) as run:
        run.push("group.extract", ROWS)
        run.push("group.extract", 0.1 + 0.2, key="score")
        run.push("pages", ROWS, map_index=0)
        assert run.pull("group.extract") == run.ti.xcom_pull("group.extract") == ROWS
        assert run.pull("group.extract", key="score") == 0.1 + 0.2
        assert (run.pull("pages"), run.pull("pages", map_index=0)) == ([ROWS], ROWS)
        run.ti.xcom_push("own", ROWS)
        assert run.pull(run.ti.task_id, key="own") == ROWS


def test_mistakes_are_named():
    with local_run() as run:
        run.push("extract", ROWS)
        with pytest.raises(LookupError, match="'extrct'. This run has 'extract'"):
            run.pull("extrct")
        with pytest.raises(LookupError, match="Did you mean 'extract'"):
            run.render("{{ macros.common_io.xcom_path(ti, 'extrct') }}")
        with pytest.raises(ValueError, match="with and without a map_index"):
            run.push("extract", ROWS, map_index=0)
        with pytest.raises(UnstorableValueError):
            run.push("function", [print])


def test_streams_and_files_work_inside(tmp_path):
    def extract():
        yield from ROWS
        yield Metadata(Asset("rows"), {"count": 1})

    (tmp_path / "report.csv").write_text("a,b")
    with local_run() as run:
        run.push("yielded", extract())
        run.push("file", store_file(tmp_path / "report.csv"))
        assert list(run.pull("yielded")) == ROWS
        assert run.pull("file").read_text() == "a,b"


def test_error_in_an_async_generator_fails_the_push(tmp_path):
    async def extract():
        yield ROWS[0]
        raise ZeroDivisionError

    with local_run(path=tmp_path) as run, pytest.raises(ZeroDivisionError):
        run.push("extract", extract())
    assert not [file for file in tmp_path.rglob("*") if file.is_file()]


@pytest.mark.skipif(AIRFLOW_VERSION < (3, 3), reason="resumable needs Airflow 3.3")
def test_resumable_works_inside():
    with local_run() as run:
        run.push("extract", resumable(lambda cursor: (ROWS, None if cursor else 1)))
        assert list(run.pull("extract")) == ROWS * 2


def test_airflows_own_macros_and_variables_work_inside(monkeypatch):
    monkeypatch.setenv("AIRFLOW_VAR_REGION", "eu")
    with local_run() as run:
        assert run.render(["{{ macros.ds_add(ds, 1) }}"], ds="2027-01-01") == ["2027-01-02"]
        assert (Variable.get("region"), Variable.get("absent", default=1)) == ("eu", 1)


def test_nothing_is_left_behind_even_after_an_error(folder):
    before = dict(os.environ), settings(), dict(vars(task_runner))
    with pytest.raises(ZeroDivisionError), local_run() as run:  # noqa: PT012
        run.push("extract", ROWS)
        file = Path(run.render("{{ macros.common_io.xcom_path(ti, 'extract', protocol=False) }}"))
        assert file.exists()
        raise ZeroDivisionError
    assert (dict(os.environ), settings(), dict(vars(task_runner))) == before
    assert not file.exists()
    assert folder.files() == []
    with pytest.raises(RuntimeError):
        get_current_context()


@pytest.mark.parametrize(
    "call",
    [
        lambda: store_as(ROWS, "jsonl"),
        lambda: store_file(__file__),
        lambda: Backend.get_path(key="return_value", dag_id="dag", task_id="task", run_id="run"),
        lambda: Backend.get_paths(key="return_value", dag_id="dag", task_id="task", run_id="run"),
    ],
)
def test_calls_outside_a_task_name_the_ways_in(call):
    with pytest.raises(RuntimeError, match="local_run.*Client"):
        call()
