"""One XCom for each kind of row."""

from airflow.sdk import DAG, task

from support.stack_dags import configure

configure(threshold=1000)

with DAG("rows"):

    @task
    def push(ti=None):
        ti.xcom_push("ordinary", {"status": "done", "score": 0.9452706955539223, "n": 1})
        ti.xcom_push("wrapped", {"text": "a\0b", "big": 2**70})
        ti.xcom_push("large", [{"text": "a cell"}] * 1000)

    push()
