"""A trigger that uses XCom. The triggerer imports it by name, so it cannot be in a Dag file."""

import asyncio
import json

from airflow.triggers.base import BaseTrigger, TriggerEvent

from airflow.providers.common.io_xcom.backend import XComObjectStorageBackend as Backend


async def read_both_ways(dag_id, run_id):
    """Return task ``produce``'s value as a pull gives it, and as its file holds it."""
    which = {"key": "return_value", "dag_id": dag_id, "run_id": run_id, "task_id": "produce"}
    path = await Backend.aget_path(**which)
    return {
        "path": await asyncio.to_thread(lambda: json.loads(path.read_bytes())),
        "pull": await Backend.aget_one(**which),
        "absent": await Backend.aget_path(**which | {"key": "absent"}),
    }


class XComTrigger(BaseTrigger):
    def __init__(self, ids):
        super().__init__()
        self.ids = ids

    def serialize(self):
        return "stack.triggers.XComTrigger", {"ids": self.ids}

    async def run(self):
        seen = await read_both_ways(self.ids["dag_id"], self.ids["run_id"])
        await Backend.aset("pushed", [(1, "from the trigger")], **self.ids)
        yield TriggerEvent(seen | {"own": repr(await Backend.aget_one(key="pushed", **self.ids))})
