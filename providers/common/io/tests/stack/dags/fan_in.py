"""Counts what a task asks of Airflow while it renders a table over a mapped task."""

from airflow.sdk import DAG, task
from airflow.sdk.execution_time import task_runner

from support.outcomes import record
from support.stack_dags import configure

configure(threshold=1000)


class Counted:
    """Passes on each message to the supervisor, which is a task's only way to the API server."""

    def __init__(self, channel):
        self.channel, self.sent = channel, []

    def send(self, msg):
        self.sent.append(type(msg).__name__)
        return self.channel.send(msg)


with DAG("fan_in"):

    @task
    def produce(count):
        return [{"n": 1}] * count

    @task
    def render(ti=None, macros=None):
        task_runner.SUPERVISOR_COMMS = counted = Counted(task_runner.SUPERVISOR_COMMS)
        try:
            table = ti.task.render_template(
                "{{ macros.common_io.xcom_table(ti, 'produce') }}", {"ti": ti, "macros": macros}
            )
        finally:
            task_runner.SUPERVISOR_COMMS = counted.channel
        record("fan in", {"table": table, "sent": counted.sent})

    produce.expand(count=[0, 1, 500, 600, 700]) >> render()
