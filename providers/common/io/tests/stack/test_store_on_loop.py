import json

import pytest

from airflow.providers.common.io_xcom.compat import AIRFLOW_VERSION

pytestmark = [pytest.mark.stack, pytest.mark.skipif(AIRFLOW_VERSION < (3, 3), reason="Async XCom needs Airflow 3.3")]


def test_store_opens_on_the_loop_of_an_async_task_and_of_a_trigger(stack, s3_server, outcomes):
    fields = json.loads(s3_server.connection())
    connection = fields | {"connection_id": "in_database", "extra": json.dumps(fields["extra"])}
    stack.api("POST", "/api/v2/connections", json=connection).raise_for_status()
    stack.run("store_on_loop", timeout=300)
    assert outcomes["store in async task"] == outcomes["store in trigger"] == "text"
