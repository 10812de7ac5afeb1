"""What the task policy does to a Dag that is parsed, and when it stays out."""

import copy
import os
import pickle
import subprocess
import sys

import pytest
from airflow.providers.standard.operators.python import PythonOperator
from airflow.sdk import DAG, task
from airflow.serialization import serialized_objects

from airflow import settings
from airflow.providers.common.io_xcom.compat import conf
from airflow.providers.common.io_xcom.tasks.policy import why_inactive
from airflow.providers.common.io_xcom.testing import local_run
from support.dag_runs import STOCK_BACKEND


def build():
    with DAG("parsed") as dag:
        first = PythonOperator(task_id="first", python_callable=list)
        PythonOperator(task_id="second", python_callable=len, op_args=[first.output])
    return dag


def shown_argument(dag):
    """Go through the runner's steps up to the rendered fields."""
    with local_run() as run:
        run.push("first", ["cell"])
        second = dag.get_task("second").prepare_for_execution()
        second.render_template_fields(run.context)
        return {name: getattr(second, name) for name in second.template_fields}["op_args"][0]


@pytest.fixture
def option(monkeypatch):
    def set_to(text):
        monkeypatch.setenv("AIRFLOW__XCOM_FILES__TASK_POLICY", text)
        getattr(conf(), "invalidate_cache", lambda: None)()

    yield set_to
    set_to("True")


def test_serialized_dag_is_unchanged():
    with (dag := build()):
        task(lambda item: item, task_id="mapped").expand(item=dag.get_task("first").output)
    serializer = getattr(serialized_objects, "DagSerialization", None) or serialized_objects.SerializedDAG
    before = serializer.to_dict(dag)
    settings.dag_policy(dag)
    assert serializer.to_dict(dag) == before


def test_copy_keeps_the_policy_and_a_pickle_needs_nothing_of_ours():
    settings.dag_policy(dag := build())
    twin = copy.deepcopy(dag)
    dag.get_task("second").op_args = ["changed in the original"]
    assert shown_argument(twin).startswith("<json, 1 row")
    settings.dag_policy(dag := build())
    pickled = pickle.dumps(dag.get_task("first"))
    assert b"io_xcom" not in pickled


@pytest.mark.parametrize(("text", "reason"), [("False", "is False"), (" off ", "is False"), ("maybe", "True or False")])
def test_option_turns_it_off(option, text, reason):
    option(text)
    settings.dag_policy(dag := build())
    assert reason in why_inactive()
    assert shown_argument(dag) == ["cell"]


def test_bad_xcom_setting_does_not_break_parsing(folder):
    folder.configure(threshold="many", path="nowhere")
    settings.dag_policy(dag := build())
    assert why_inactive() is None
    assert dag.get_task("first").prepare_for_execution().task_id == "first"


def test_other_backend_and_unknown_internals_are_left_alone():
    script = """
from airflow.sdk.execution_time import lazy_sequence, xcom
from airflow.providers.common.io_xcom.backend import XComObjectStorageBackend
from airflow.providers.common.io_xcom.tasks.policy import why_inactive
print(why_inactive())
xcom.XCom = XComObjectStorageBackend
del lazy_sequence._XComWrapper
print(why_inactive())
"""
    env = os.environ | {"AIRFLOW__CORE__XCOM_BACKEND": STOCK_BACKEND}
    *_, backend, internals = subprocess.check_output([sys.executable, "-c", script], env=env, text=True).splitlines()
    assert backend == f"the XCom backend is {STOCK_BACKEND}"
    assert "does not know this Airflow" in internals
    assert "_XComWrapper" in internals


def test_users_own_policy_still_wraps_execute():
    settings.dag_policy(dag := build())
    dag.get_task("first").execute = theirs = lambda context: ["from their policy"]
    with local_run() as run:
        (first := dag.get_task("first").prepare_for_execution()).render_template_fields(run.context)
        assert first.execute(context=run.context) == ["from their policy"]
    assert first.execute is theirs
