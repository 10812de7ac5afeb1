"""A push that stands still with one part uploaded, so that its test can break something."""

from datetime import timedelta

from airflow.sdk import DAG, task

from support.stack_dags import Gate

ROWS = 40_000

with DAG("interrupted"):

    @task
    def earlier():
        return list(range(1000))

    @task(retries=1, retry_delay=timedelta(0))
    def push(ti=None):
        def rows():
            for n in range(ROWS):
                if n == ROWS // 2 and ti.try_number == 1:
                    Gate(f"{ti.run_id} mid-upload").pass_through()
                yield {"n": n, "try": ti.try_number, "text": "x" * 1000}

        if ti.try_number == 2:
            Gate(f"{ti.run_id} retry").pass_through()
        return rows()

    @task
    def check(before, rows):
        return {
            "earlier": before == list(range(1000)),
            "pushed": [(row["n"], row["try"]) for row in rows] == [(n, 2) for n in range(ROWS)],
        }

    before, rows = earlier(), push()
    before >> rows
    check(before, rows)
