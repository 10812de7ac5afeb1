"""Airflow's own example Dags end the same with the task policy on and off."""

import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import airflow
from airflow.providers.common.io_xcom.compat import AIRFLOW_VERSION
from support.backend import is_reference, pull

pytestmark = pytest.mark.stack

# Those with Python tasks that need no network, no person and no random choice.
EXAMPLES = (
    *("example_asset_alias", "example_asset_alias_with_no_taskflow", "example_asset_decorator"),
    *("example_dynamic_task_mapping", "example_failed_dag", "example_measurement_correction_decorator"),
    *("example_measurement_correction_operator", "example_nested_branch_dag", "example_outlet_event_extra"),
    *("example_params_trigger_ui", "example_setup_teardown_taskflow", "example_short_circuit_decorator"),
    *("example_short_circuit_operator", "example_task_group_decorator", "example_task_loops", "example_xcom"),
    *("example_xcomargs", "tutorial_dag", "tutorial_taskflow_api"),
)
# One process for all, since starting Airflow takes longer than most of them.
RUN_ALL = """
from datetime import UTC, datetime
from airflow.models import DagBag

for _, dag in sorted(DagBag().dags.items()):
    for task in dag.tasks:
        task.retries = 0
    dag.test(logical_date=datetime(2026, 1, 5, tzinfo=UTC))
"""


def run_examples(home):
    (dags := home.path / "dags").mkdir()
    for folder in ("example_dags", "providers/standard/example_dags"):
        for file in (Path(airflow.__file__).parent / folder).glob("*.py"):
            if file.stem in EXAMPLES:
                shutil.copy(file, dags)
    assert home.airflow("dags", "reserialize").returncode == 0
    # A branch lists the tasks that it follows in the order of a set.
    env = home.env | {"PYTHONHASHSEED": "0"}
    done = subprocess.run([sys.executable, "-c", RUN_ALL], env=env, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stderr[-8000:]
    home.output = done.stdout + done.stderr
    return home


@pytest.fixture(scope="module")
def homes(dag_runs):
    both = [dag_runs.home({"AIRFLOW__XCOM_FILES__TASK_POLICY": text}, threshold=0) for text in ("True", "False")]
    with ThreadPoolExecutor() as pool:
        return list(pool.map(run_examples, both))


def states(home):
    return sorted(home.query("SELECT dag_id, task_id, state FROM task_instance"), key=repr)


def xcoms(home):
    def value(text):
        row = json.loads(text) if isinstance(text, str) else text
        return repr(pull(row) if is_reference(row) else row)

    rows = "xcom_v2 JOIN task_instance ti ON ti.id = task_instance_id" if AIRFLOW_VERSION >= (3, 4) else "xcom"
    return sorted((*ids, value(text)) for *ids, text in home.query(f"SELECT dag_id, task_id, key, value FROM {rows}"))


def test_policy_was_on_in_one_and_off_in_the_other(homes):
    assert ["Returned value was: <json" in home.output for home in homes] == [True, False]


def test_states_agree(homes):
    on, off = map(states, homes)
    assert on == off
    assert sum(state == "success" for *_, state in on) > 60


def test_xcoms_agree(homes):
    on, off = map(xcoms, homes)
    assert on == off
    assert len(on) > 40


def test_asset_events_agree(homes):
    on, off = (sorted(home.query("SELECT source_dag_id, source_task_id, extra FROM asset_event")) for home in homes)
    assert on == off != []
