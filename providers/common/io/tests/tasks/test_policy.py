"""The task policy, on real Dags."""

import json
import shutil
import venv
from pathlib import Path

import pytest

from airflow.providers.common.io_xcom.compat import AIRFLOW_VERSION
from support.backend import facts, pull, purge


@pytest.fixture(scope="module")
def home(dag_runs, tmp_path_factory):
    venv.create(bare := tmp_path_factory.mktemp("bare"), symlinks=True)
    return dag_runs.home({"BARE_PYTHON": str(bare / "bin/python")}, threshold=2000).run("policy")


def rendered(home, task_id):
    has_ids = AIRFLOW_VERSION >= (3, 4)
    table = "rtif_v2 JOIN task_instance ti ON ti.id = task_instance_id" if has_ids else "rendered_task_instance_fields"
    (fields,), *_ = home.query(f"SELECT rendered_fields FROM {table} WHERE task_id = '{task_id}'")
    return json.loads(fields)


def summary(home, task_id, rows):
    file = facts(home.xcom(task_id))
    return f"<json, {rows} rows, {file['size'] / 1000:.1f} kB, {file['path']}>"


def error_of(home, task_id):
    """On Airflow 3.0, ``dags test`` gives callbacks no exception."""
    return home.outcomes[task_id] if AIRFLOW_VERSION >= (3, 1) else home.output


def test_only_the_tasks_that_should_fail_do(home):
    states = home.query("SELECT task_id FROM task_instance WHERE state != 'success'")
    assert {name for (name,) in states} - {"flaky"} == {"too_slow", "no_library"}


def test_function_gets_the_real_values(home):
    assert home.outcomes["consumed"] == [True, [5], True, True]
    assert home.outcomes["overrides"] == []


def test_hooks_and_callbacks_get_the_real_values(home):
    seen = [home.outcomes[name] for name in ("pre_execute", "on_execute", "post_execute", "on_success")]
    assert seen == [[True], [True], [True, 7], [True]]


def test_no_cell_is_in_the_log_or_the_database(home):
    # On Airflow 3.0, `dags test` prints each traceback in a box, with its frames' variables.
    assert [line for line in home.output.splitlines() if "SECRET" in line and "│" not in line] == []
    assert not any(b"SECRET" in file.read_bytes() for file in home.path.glob("airflow.db*"))


def test_log_summarises_a_file_and_shows_the_rest(home):
    assert f"Done. Returned value was: {summary(home, 'produce', 300)}" in home.output
    assert f"Done. Returned value was: {summary(home, 'classic', 200)}" in home.output
    assert f"Condition result is {summary(home, 'any_rows', 300)}" in home.output
    assert "Done. Returned value was: [5]" in home.output
    assert f"Done. Returned value was: {['in the database'] * 90}" in home.output


@pytest.mark.skipif(AIRFLOW_VERSION < (3, 2), reason="Async tasks need Airflow 3.2")
def test_async_task_is_summarised(home):
    assert f"Done. Returned value was: {summary(home, 'asynchronous', 250)}" in home.output


def test_unknown_operator_is_left_alone(home):
    assert f"Done. Returned value was: {['as Airflow logs it'] * 200}" in home.output


def test_rendered_fields_summarise_files_and_show_the_rest(home):
    line = summary(home, "produce", 300)
    fields = rendered(home, "consume")
    assert fields["op_args"] == [line, [5]]
    assert fields["op_kwargs"] == {"nested": {"a": [line, 1]}, "text": f"from {line}"}
    assert rendered(home, "edit")["op_kwargs"] == {
        "page": f"from {summary(home, 'pages', 2)}",
        "size": 5,
        "shared": line,
    }


def test_mapped_tasks_get_real_values_and_names(home):
    assert home.outcomes["gathered"] == [[[5, 300], [5, 300]], [102, 103], 103, 2]
    names = home.query("SELECT rendered_map_index FROM task_instance WHERE task_id = 'edit'")
    assert sorted(names) == [("page 0",), ("page 1",)]


def test_multiple_outputs_store_each_large_item_once_after_post_execute(home):
    assert home.outcomes["several"] == [True, [0, 1, 2], [0, 1, 2]]
    assert sum(b"SECRET" in file.read_bytes() for file in home.files() if "several" in file.parts) == 1
    assert home.xcom("several", "small") == 1
    whole = json.loads(Path(facts(home.xcom("several"))["path"].removeprefix("file://")).read_bytes())
    assert whole["middling"] == pull(home.xcom("several", "middling")) == list(range(999))


def test_deleting_one_output_leaves_the_others(home, tmp_path):
    (folder,) = {file.parent for file in home.files() if "several" in file.parts}
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    for deleted, kept in (("big", "return_value"), ("middling", "return_value"), ("return_value", "big")):
        before = len(pull(home.xcom("several", kept)))
        purge(home.xcom("several", deleted))
        assert len(pull(home.xcom("several", kept))) == before
        shutil.copytree(tmp_path, folder, dirs_exist_ok=True)


def test_generators_are_stored_from_inside_the_task(home):
    records = [{"n": n, "cell": "SECRET"} for n in range(2)]
    assert home.outcomes["generators"] == [["returns_generator"] * 2, records, None, [], "result"]
    assert [file for file in home.files() if "yields_and_returns" in file.parts] == []


def test_yielded_metadata_reaches_the_asset_event(home):
    assert (home.outcomes["only_metadata"], home.outcomes["yields"]) == ({"count": 0}, {"count": 2})
    stored = sorted(json.loads(extra)["count"] for (extra,) in home.query("SELECT extra FROM asset_event"))
    assert stored == ([0, 2] if AIRFLOW_VERSION >= (3, 1) else [])


def test_execution_timeout_stops_a_returned_generator(home):
    assert "AirflowTaskTimeout" in error_of(home, "too_slow")
    assert [file for file in home.files() if "too_slow" in file.parts] == []


def test_retry_runs_the_generator_again(home):
    assert list(pull(home.xcom("flaky"))) == [300]


def test_interpreter_without_airflow_gets_lists(home):
    assert pull(home.xcom("external")) == [300, ["returns_generator"] * 2, [102, 103], True]


def test_reader_arrives_in_another_interpreter_or_the_error_names_as_path(home):
    assert home.xcom("count_rows") == 3
    assert "as_path" in error_of(home, "no_library")
