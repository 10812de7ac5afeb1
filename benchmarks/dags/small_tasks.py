"""The same small task with the task policy on and off, in turn."""

import os

from airflow.sdk import DAG, get_parsing_context, task

os.environ["AIRFLOW__XCOM_FILES__TASK_POLICY"] = str(not (get_parsing_context().task_id or "").startswith("off"))

with DAG("small_tasks"):
    value = 0
    for n in range(6):
        for name in ("on", "off"):
            value = task(lambda number: number + 1, task_id=f"{name}_{n}")(value)
