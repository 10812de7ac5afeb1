"""Every way of passing a value. It runs under both object-storage backends."""

from airflow.providers.standard.operators.bash import BashOperator
from airflow.providers.standard.operators.python import PythonOperator
from airflow.sdk import DAG, task

from airflow.providers.common.io_xcom.backend import XComObjectStorageBackend
from support.outcomes import attempt, record

LARGE = [{"n": n} for n in range(500)]

with DAG("values"):

    @task
    def large(ti=None):
        ti.xcom_push("custom key", LARGE[:400])
        return LARGE

    @task(multiple_outputs=True)
    def several():
        return {"big": LARGE, "small": 1}

    @task
    def consume(value, big, small, classic, ti=None, macros=None):
        record(
            "values",
            [
                value == LARGE,
                big == LARGE,
                small,
                classic == LARGE,
                ti.xcom_pull("large", key="custom key") == LARGE[:400],
            ],
        )

        def path_of(task_id, key="return_value"):
            return XComObjectStorageBackend.get_path(key=key, dag_id=ti.dag_id, task_id=task_id, run_id=ti.run_id)

        record("read", [path_of(*which).read_text().count('"n"') for which in (["large"], ["large", "custom key"])])
        record("no path", [path_of("several", "small"), path_of("large", "absent")])
        xcom_path = macros.common_io.xcom_path
        attempt("path", lambda: xcom_path(ti, "several", "big"))
        attempt("bare path", lambda: xcom_path(ti, "several", "big", protocol=False))
        attempt("small", lambda: xcom_path(ti, "several", "small"))
        attempt("absent", lambda: xcom_path(ti, "large", "absent"))
        attempt("materialized", lambda: xcom_path(ti, "several", "small", materialize=True))

    outputs = several()
    classic = PythonOperator(task_id="classic", python_callable=lambda: LARGE)
    done = consume(large(), outputs["big"], outputs["small"], classic.output)
    done >> BashOperator(
        task_id="templated",
        bash_command="echo \"'{{ macros.common_io.xcom_path(ti, 'classic') }}'\" > $OUTCOMES/templated",
    )
