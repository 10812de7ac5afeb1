import re

from hypothesis import example, given
from hypothesis import strategies as st

from airflow.providers.common.io_xcom.storage.names import FileName
from support.backend import facts, pull, push

IDS = st.text(max_size=300) | st.sampled_from(["..", "a::b", "[1]", "x=1", "100%", "a/b", "_x", ".x", "日本語" * 80])


@given(run_id=IDS, key=IDS)
@example(run_id="a", key="a.xf-none-000000000000000000000000-000000")
def test_any_id_gives_a_safe_name_that_duckdb_reads(folder, duck, run_id, key):
    row = push([{"n": 1}], run_id=run_id, key=key)
    path = facts(row)["path"]
    name = path.removeprefix(f"{folder.base}/")
    assert [bool(re.fullmatch(r"[A-Za-z0-9][\w.-]{0,200}", part, re.ASCII)) for part in name.split("/")] == [True] * 4
    assert str(FileName.parse(name)) == name
    assert pull(row) == [{"n": 1}]
    assert duck.sql(f"FROM read_json('{path}')").fetchall() == [(1,)]


def test_name_stays_readable(folder):
    row = push([1], run_id="manual__2027-01-02T03:04:05+00:00", task_id="eu.extract", key="café", map_index=3)
    assert facts(row)["path"].startswith(f"{folder.base}/dag/manual__2027-01-02T03-04-05-00-00/eu.extract/cafe.3.xf-")


def test_name_tells_deployments_apart_and_a_renamed_copy_is_not_ours(folder):
    marks = []
    for deployment in ("prod", " Prod ", "staging", ""):
        folder.configure(deployment=deployment)
        name = facts(push([1]))["path"].removeprefix(f"{folder.base}/")
        marks.append(FileName.parse(name).mark)
        assert [FileName.parse(other) for other in (f"{name}.bak", f"copy{name}", f"backup/{name}")] == [None] * 3
    assert marks[0] == marks[1]
    assert len(set(marks)) == 3
