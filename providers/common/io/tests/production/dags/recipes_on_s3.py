"""The recipes for tools that have no credentials for the store: they take a signed URL."""

from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG, task

from airflow.providers.common.io_xcom import store_as
from airflow.providers.common.io_xcom.backend import XComObjectStorageBackend

ROWS = [{"id": n, "total": n} for n in range(1000)]

with DAG("recipes_on_s3"):

    @task
    def extract():
        return iter(ROWS)

    @task
    def extract_parquet():
        return store_as(ROWS, "parquet")

    @task
    def with_polars(url):
        import polars

        return polars.scan_parquet(url).select("total").sum().collect().item()

    @task
    def with_pandas(ti=None):
        import pandas

        ids = {"key": "return_value", "dag_id": ti.dag_id, "run_id": ti.run_id}
        with XComObjectStorageBackend.get_path(task_id="extract", **ids).open("rb") as file:
            return int(pandas.read_json(file, lines=True)["total"].sum())

    with_bash = BashOperator(
        task_id="with_bash",
        bash_command='set -o pipefail; curl -fsS "$ROWS" | wc -l',
        env={"ROWS": "{{ macros.common_io.xcom_url(ti, 'extract') }}"},
        append_env=True,
    )
    extract() >> [with_pandas(), with_bash]
    extract_parquet() >> with_polars("{{ macros.common_io.xcom_url(ti, 'extract_parquet') }}")
