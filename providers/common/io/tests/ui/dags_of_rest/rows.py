import os
from dataclasses import replace
from pathlib import Path

from airflow.sdk import dag, task
from airflow.sdk.bases.xcom import BaseXCom

from airflow.providers.common.io_xcom import store_as


@dag
def rows():
    @task
    def write(ti):
        ti.xcom_push("own", {"rows": store_as([{"total": 1.5}], "jsonl")})
        reference = store_as(["confidential"], "json").reference
        own = Path(reference.path.removeprefix("file://"))
        own.symlink_to(outside := own.rename(Path(os.environ["AIRFLOW_HOME"], "outside.json")))
        for key, row in {"link": reference, "elsewhere": replace(reference, path=f"file://{outside}")}.items():
            BaseXCom.set(key=key, value=row, dag_id=ti.dag_id, task_id=ti.task_id, run_id=ti.run_id)

    write()


rows()
