"""What Airflow itself passes through XCom, or around it, while every value gets a file."""

from datetime import UTC, datetime

from airflow.providers.standard.triggers.temporal import DateTimeTrigger
from airflow.sdk import DAG, BaseOperator, BaseOperatorLink
from airflow.sdk.execution_time.xcom import XCom


class JobLink(BaseOperatorLink):
    name = "Job"

    def get_link(self, operator, *, ti_key):
        return f"https://jobs.example/{XCom.get_value(ti_key=ti_key, key='job')}"


class RemoteJob(BaseOperator):
    operator_extra_links = (JobLink(),)

    def execute(self, context):
        context["ti"].xcom_push("job", 42)
        self.defer(trigger=DateTimeTrigger(datetime(2020, 1, 1, tzinfo=UTC)), method_name="resume")

    def resume(self, context, event):
        return {"job": context["ti"].xcom_pull(task_ids=self.task_id, key="job"), "year": event.year}


with DAG("deferred"):
    RemoteJob(task_id="job")
