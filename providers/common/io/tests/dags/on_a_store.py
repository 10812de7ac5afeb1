"""Reading a file through its path, from Python and from SQL."""

from airflow.sdk import DAG, task

from airflow.providers.common.io_xcom.backend import XComObjectStorageBackend
from airflow.providers.common.io_xcom.compat import get_connection
from support.outcomes import record

with DAG("on_a_store"):

    @task
    def produce():
        return [{"n": 1}] * 500

    @task
    def consume(ti=None, macros=None):
        ids = {"key": "return_value", "dag_id": ti.dag_id, "run_id": ti.run_id}
        path = XComObjectStorageBackend.get_path(task_id="produce", **ids)
        record("get_path", [path.protocol, path.read_text()[:9]])
        sql = f"SELECT sum(n) FROM read_json('{macros.common_io.xcom_path(ti, 'produce')}')"
        record("sql", get_connection("duckdb_default").get_hook().get_records(sql))

    produce() >> consume()
