from airflow.sdk import DAG, task

from airflow.providers.common.io_xcom import store_as
from support.outcomes import attempt

with DAG("other_backend"):

    @task
    def extract():
        return [{"n": n} for n in range(500)]

    @task
    def consume(ti=None, macros=None):
        attempt("path", lambda: macros.common_io.xcom_path(ti, "extract"))
        attempt("table", lambda: macros.common_io.xcom_table(ti, "extract"))
        attempt("store_as", lambda: bool(store_as([], "json")))
        attempt("stand-in", lambda: macros.common_io.stand_in())

    extract() >> consume()
