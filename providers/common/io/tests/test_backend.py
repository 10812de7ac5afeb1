"""Real Dags on real Airflow."""

import json
import os

import pytest

from support.dag_runs import OUR_BACKEND, STOCK_BACKEND


@pytest.fixture(scope="module", params=["ours on a folder", "ours on S3", "stock on a folder", "stock on S3"])
def values(request, dag_runs, s3_server):
    backend = OUR_BACKEND if "ours" in request.param else STOCK_BACKEND
    bucket = s3_server.new_bucket() if "S3" in request.param else None
    home = dag_runs.home(
        {"AIRFLOW_CONN_STORE": s3_server.connection()}, backend=backend, path=bucket and f"s3://store@{bucket}/xcom"
    )
    home.base = f"s3://{bucket}/xcom/" if bucket else f"file://{home.path}/xcom/"
    return home.run("values")


def test_values_pass_between_taskflow_and_classic_tasks(values):
    assert values.outcomes["values"] == [True, True, 1, True, True]


def test_get_path_opens_with_the_connection_or_is_none(values):
    assert values.outcomes["read"] == [500, 400]
    assert values.outcomes["no path"] == [None, None]


def test_macro_gives_text_that_an_engine_takes(values):
    for name in ("path", "templated", "materialized"):
        assert values.outcomes[name].startswith(values.base)
    assert values.outcomes["bare path"] == values.outcomes["path"].partition("://")[2]


def test_macro_explains_a_small_or_absent_value(values):
    small, absent = values.outcomes["small"], values.outcomes["absent"]
    assert small.startswith("ValueError: XCom 'small' of task 'several'")
    assert "xcom_objectstorage_threshold (1000 bytes)" in small
    assert "materialize=True" in small
    assert absent.startswith("LookupError: Task 'large' has no XCom 'absent'")
    assert "Check the key" in absent


def test_rendering_another_dags_path_needs_no_client_and_no_request(dag_runs, s3):
    home = dag_runs.home(path=s3.base).run("values")
    ((run_id,),) = home.query("SELECT run_id FROM dag_run")
    s3.server.reset()
    home.run("rendering", "--conf", json.dumps({"run_id": run_id}))
    assert home.outcomes["rendered"] in s3.files()
    assert (home.outcomes["clients"], s3.server.requests) == ([], [])


def test_default_backend_is_named_with_the_remedy(dag_runs):
    outcomes = dag_runs.home(backend="airflow.sdk.bases.xcom.BaseXCom").run("other_backend").outcomes
    assert outcomes["path"].startswith("TypeError: XCom 'return_value' of task 'extract' has no path")
    assert f"xcom_backend = {OUR_BACKEND}" in outcomes["path"]
    assert outcomes["store_as"].startswith("TypeError: store_as does not work")
    assert "from_json" in outcomes["table"]


@pytest.mark.parametrize("parent", [OUR_BACKEND, STOCK_BACKEND])
def test_subclass_counts_as_object_storage(dag_runs, parent):
    home = dag_runs.home(backend="custom.Backend")
    module, _, name = parent.rpartition(".")
    (home.path / "custom.py").write_text(f"from {module} import {name}\nclass Backend({name}): pass\n")
    home.run("other_backend", PYTHONPATH=os.pathsep.join([str(home.path), home.env["PYTHONPATH"]]))
    assert home.outcomes["path"].startswith(f"file://{home.path}/xcom/")


@pytest.fixture(scope="module")
def control_flow(dag_runs):
    return dag_runs.home(threshold=0).run("control_flow")


def test_branch_and_short_circuit_work_at_threshold_zero(control_flow):
    states = dict(control_flow.query("SELECT task_id, state FROM task_instance"))
    assert [states[name] for name in ("taken", "not_taken", "cut_off")] == ["success", "skipped", "skipped"]


def test_extra_link_works_at_threshold_zero(control_flow):
    assert control_flow.xcom("linked", "_link_ReportLink") == "https://example.org/report"


def test_values_and_stored_records_feed_expand(control_flow):
    assert control_flow.outcomes["expanded"] == [[(11,), (21,), (12,), (22,)]] * 2


def test_deferred_task_keeps_its_xcoms(control_flow):
    assert control_flow.outcomes["deferred"] == [(1, 2)]


def test_multiple_outputs_take_frames_and_generators(control_flow):
    assert control_flow.outcomes["outputs"] == [[1, 2], 3, True, 3]


def test_retry_never_sees_the_earlier_try(control_flow):
    assert control_flow.outcomes["retried"] == [None, [2]]
