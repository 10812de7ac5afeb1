"""XCom from an event loop: in an async task, and in a trigger."""

from airflow.sdk import DAG, BaseOperator, task

from airflow.providers.common.io_xcom.compat import AIRFLOW_VERSION
from stack.triggers import XComTrigger, read_both_ways
from support.outcomes import record


class InTrigger(BaseOperator):
    def execute(self, context):
        ids = {"dag_id": self.dag_id, "run_id": context["run_id"], "task_id": self.task_id}
        self.defer(trigger=XComTrigger(ids), method_name="resume")

    def resume(self, context, event):
        record("trigger", event)


if AIRFLOW_VERSION >= (3, 3):
    with DAG("asynchronous"):

        @task
        def produce():
            return [{"n": n} for n in range(3)]

        @task
        async def in_task(ti=None):
            # First, so that it is the push that has to open the store.
            await ti.axcom_push("pushed", [(1, "from the task")])
            seen = await read_both_ways(ti.dag_id, ti.run_id)
            record("async task", seen | {"ti": await ti.axcom_pull(task_ids="produce")})

        produce() >> [in_task(), InTrigger(task_id="in_trigger")]
