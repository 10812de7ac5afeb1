"""The parts of Airflow that read XComs for themselves."""

from datetime import timedelta

import pandas
from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG, BaseOperator, BaseOperatorLink, task
from airflow.sdk.execution_time.xcom import XCom

from airflow.providers.common.io_xcom import store_as
from support.outcomes import record


class ReportLink(BaseOperatorLink):
    name = "Report"

    def get_link(self, operator, *, ti_key):
        return XCom.get_value(key="url", ti_key=ti_key)


class Linked(BaseOperator):
    operator_extra_links = (ReportLink(),)

    def execute(self, context):
        context["ti"].xcom_push("url", "https://example.org/report")


class Deferring(BaseOperator):
    def execute(self, context):
        from airflow.providers.standard.triggers.temporal import TimeDeltaTrigger

        context["ti"].xcom_push("before", [(1, 2)])
        self.defer(trigger=TimeDeltaTrigger(timedelta(seconds=1)), method_name="resume")

    def resume(self, context, event=None):
        record("deferred", context["ti"].xcom_pull(self.task_id, key="before"))


with DAG("control_flow"):

    @task.branch
    def branch():
        return "taken"

    @task.short_circuit
    def stop():
        return False

    @task
    def mark():
        pass

    branch() >> [mark.override(task_id=name)() for name in ("taken", "not_taken")]
    stop() >> EmptyOperator(task_id="cut_off")
    Linked(task_id="linked")
    Deferring(task_id="deferring")

    @task
    def listed():
        return [1, 2]

    @task
    def streamed():
        return store_as(({"n": n} for n in (10, 20)), "jsonl")

    @task
    def add(number, row):
        return (number + row["n"],)

    @task
    def gather(sums, ti=None):
        record("expanded", [list(sums), ti.xcom_pull("add")])
        return sums

    gather(add.expand(number=listed(), row=streamed()))

    @task(multiple_outputs=True)
    def outputs():
        return {"frame": pandas.DataFrame({"n": [1, 2]}), "rows": ({"n": n} for n in range(3))}

    @task
    def use(frame, rows, whole):
        record(
            "outputs", [frame["n"].tolist(), len(list(rows)), whole["frame"].equals(frame), len(list(whole["rows"]))]
        )

    both = outputs()
    use(both["frame"], both["rows"], both)

    @task(retries=1, retry_delay=timedelta(0))
    def flaky(ti=None):
        ti.xcom_push(f"try {ti.try_number}", [ti.try_number])
        if ti.try_number == 1:
            raise RuntimeError("the first try fails")
        record("retried", [ti.xcom_pull("flaky", key=f"try {n}") for n in (1, 2)])

    flaky()
