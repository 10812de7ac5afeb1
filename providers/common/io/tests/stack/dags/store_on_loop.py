"""A store that is first opened on an event loop: in an async task, and in a trigger."""

from airflow.sdk import DAG, BaseOperator, task

from airflow.providers.common.io_xcom.compat import AIRFLOW_VERSION
from stack.loop_trigger import StoreTrigger, write_and_read
from support.outcomes import record


class InTrigger(BaseOperator):
    def execute(self, context):
        self.defer(trigger=StoreTrigger(), method_name="resume")

    def resume(self, context, event):
        record("store in trigger", event)


if AIRFLOW_VERSION >= (3, 3):
    with DAG("store_on_loop"):

        @task
        async def in_task():
            record("store in async task", write_and_read())

        in_task() >> InTrigger(task_id="in_trigger")
