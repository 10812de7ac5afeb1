"""Extracts that fail part-way. Each writes down the cursors that it fetches."""

import os
from datetime import date, timedelta
from decimal import Decimal
from pathlib import Path

import duckdb
from airflow.sdk import DAG, get_current_context, task

from airflow.providers.common.io_xcom import resumable
from support.outcomes import attempt, record

CURSORS = [None, 0, "", date(2026, 1, 1), {"after": (1, 2)}, 2.5]


def api(name, fail_at=None):
    """Serve six pages, of which the second is empty, failing once before page ``fail_at``."""
    ti = get_current_context()["ti"]

    def fetch(cursor):
        page = [repr(known) for known in CURSORS].index(repr(cursor))
        if page == fail_at and ti.try_number == 1:
            raise ConnectionError("the API went away")
        with Path(os.environ["OUTCOMES"], f"fetched {name}").open("a") as log:
            log.write(f"{page},")
        rows = [] if page == 1 else [{"page": page} | ({"late": Decimal("1.5")} if page == 5 else {})]
        return rows, [*CURSORS, None][page + 1]

    return fetch


def stored_page(task_id, number):
    root = Path(os.environ["OUTCOMES"]).parent / "xcom"
    (path,) = root.glob(f"*/*/{task_id}/*-page{number}-*")
    return path


with DAG("extracts", default_args={"retries": 1, "retry_delay": timedelta(0)}):
    Path(os.environ["OUTCOMES"]).mkdir(exist_ok=True)

    @task
    def plain():
        return resumable(api("plain", fail_at=4))

    @task
    def damaged(ti=None):
        if ti.try_number == 2:
            stored_page("damaged", 1).unlink()
            page = stored_page("damaged", 4)
            page.write_bytes(page.read_bytes().replace(b'"page":3', b'"page":9'))
        return resumable(api("damaged", fail_at=5), format="parquet")

    @task
    def mapped(fail_at):
        return resumable(api(f"mapped {fail_at}", fail_at))

    @task(multiple_outputs=True)
    def twice():
        return {"first": resumable(api("first")), "second": resumable(api("second", fail_at=3))}

    @task
    def misused():
        attempt("stuck", lambda: resumable(lambda cursor: ([], "same")))
        attempt("cycle", lambda: resumable(lambda cursor: ([], ((cursor or 0) + 1) % 7)))
        attempt("no pair", lambda: resumable(lambda cursor: [{"a": 1}, {"a": 2}]))
        attempt("odd row", lambda: resumable(lambda cursor: ([{"a": object()}], None)))

    @task
    def check(plain, damaged, mapped, second, ti=None, macros=None):
        record("pages", [[row["page"] for row in rows] for rows in (plain, damaged, *mapped, second)])
        tables = [macros.common_io.xcom_table(ti, name) for name in ("plain", "damaged")]
        record("late", [float(duckdb.sql(f"SELECT sum(late) FROM {table}").fetchall()[0][0]) for table in tables])

    misused()
    check(plain(), damaged(), mapped.expand(fail_at=[2, 3]), twice()["second"])
