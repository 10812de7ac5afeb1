import pytest
import sqlalchemy

from support.backend import facts
from support.processes import wait_for

pytestmark = pytest.mark.production

_PUSH = sqlalchemy.text("SELECT state, last_heartbeat_at FROM task_instance WHERE run_id = :run AND task_id = 'push'")


def heartbeats_until_the_end(stack, run):
    """REST does not show heartbeats, so watch the database."""
    engine = sqlalchemy.create_engine(stack.env["AIRFLOW__DATABASE__SQL_ALCHEMY_CONN"], isolation_level="AUTOCOMMIT")
    seen = set()

    def has_ended():
        state, heartbeat = database.execute(_PUSH, {"run": run}).one()
        seen.update([heartbeat.timestamp()] if heartbeat else [])
        return state in {"success", "failed"}

    with engine.connect() as database:
        wait_for(has_ended, "the push to end", timeout=600)
    engine.dispose()
    return seen


def test_heartbeats_go_on_during_a_gigabyte_push(stack, outcomes, pulled):
    run = stack.trigger("gigabyte")
    heartbeats = heartbeats_until_the_end(stack, run)

    # The task has no retries, so the scheduler would have failed the run for a missed heartbeat.
    assert stack.wait("gigabyte", run, timeout=600) == "success"
    start, end = outcomes["gigabyte push"]
    assert any(start < heartbeat < end for heartbeat in heartbeats)
    assert facts(stack.xcom("gigabyte", run, "push", "rows"))["size"] > 2**30
    assert pulled("gigabyte", run, "pull") == [2_100_000, True]
