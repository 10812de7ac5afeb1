"""Opens a store on an event loop, with a connection that only Airflow's API can give."""

from airflow.triggers.base import BaseTrigger, TriggerEvent

from airflow.providers.common.io_xcom.settings import Location, settings
from airflow.providers.common.io_xcom.storage import files


def write_and_read():
    location = Location(settings().base.child("on-the-loop").url, "in_database")
    return files.StoredFile(location, "A test file", files.put(location, "A test file", b"text")).read().decode()


class StoreTrigger(BaseTrigger):
    def serialize(self):
        return "stack.loop_trigger.StoreTrigger", {}

    async def run(self):
        yield TriggerEvent(write_and_read())
