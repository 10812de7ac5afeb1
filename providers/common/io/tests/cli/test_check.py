import gzip
import re
import uuid

import pyarrow as pa
import pytest

from support.backend import facts, is_reference


def steps(done):
    return {step["check"]: step for step in done.json["checks"]}


def troubles(done):
    return {name: step["status"] for name, step in steps(done).items() if step["status"] not in ("ok", "skipped")}


@pytest.mark.parametrize("name", ["site", "s3_site"])
def test_working_configuration_passes_and_nothing_is_left(request, name):
    site = request.getfixturevalue(name)
    before = site.files()
    done = site("check", "-o", "json")
    assert (done.status, {step["status"] for step in done.json["checks"]}, site.files()) == (0, {"ok"}, before)
    assert name == "s3_site" or [path.name for path in site.store.root.iterdir()] == ["inventory"]


@pytest.mark.parametrize(
    ("options", "step", "remedy"),
    [
        ({"threshold": "1MB"}, "settings", "whole number of bytes"),
        ({"path": "", "threshold": -1}, "settings", "Set [common.io] xcom_objectstorage_path"),
        ({"path": "s3://misspelt@bucket/xcom"}, "connection", "'misspelt'"),
        ({"path": "file:///dev/null/xcom"}, "write", "may be written"),
    ],
)
def test_wrong_setting_fails_its_step_with_a_remedy(site, options, step, remedy):
    site.store.configure(**options)
    done = site("check", "-o", "json")
    assert (done.status, troubles(done)) == (1, {step: "failed"})
    assert remedy in steps(done)[step]["detail"]
    assert steps(done)["delete"]["status"] == "skipped"


@pytest.mark.parametrize(
    ("refused", "trouble", "status"),
    [
        ("PUT ", {"write": "failed"}, 1),
        ("GET .*probe", {"read": "failed"}, 1),
        ("DELETE ", {"delete": "failed"}, 1),
        ("GET .*uploads", {"list": "warning"}, 0),
    ],
)
def test_each_missing_right_is_told_apart(s3_site, refused, trouble, status):
    s3_site.store.server.refuse = lambda method, path: 403 if re.match(refused, f"{method} {path}") else None
    done = s3_site("check", "-o", "json")
    assert (done.status, troubles(done)) == (status, trouble)


def test_unnamed_deployment_is_only_a_warning(site):
    site.store.configure(deployment="")
    done = site("check", "-o", "json")
    assert (done.status, troubles(done)) == (0, {"deployment": "warning"})


def test_largest_values_come_with_a_threshold_that_moves_them(site):
    site.store.configure(threshold=-1)
    values = {"orders": [[n] for n in range(9000)], "nested": [float("nan")] * 2000}
    for task_id, value in values.items():
        site.add_row(site.push(value), task_id=task_id)
    largest = site("check", "-o", "json").json["largest_in_database"]
    assert [record["task_id"] for record in largest] == list(values)
    assert "The largest XComs in the database" in site("check").out
    for record in largest:
        site.store.configure(threshold=record["to_move_them"].partition("xcom_objectstorage_threshold = ")[2])
        assert is_reference(site.push(values[record["task_id"]]))
    assert "they predate it" in site("check", "-o", "json").json["largest_in_database"][0]["to_move_them"]


def test_verify_finds_every_kind_of_damage(site):
    store = site.store
    store.configure(threshold=0)
    for key in ("whole", "flipped", "missing", "part", "meta"):
        site.add_row(row := site.push({"frame": pa.table({"n": [1]})}, key=key), key)
        path = {"part": facts(row)["details"]["parts"][0], "meta": facts(row)["sidecar"]["path"]}.get(key)
        path = path or facts(row)["path"]
        if key == "missing":
            store.remove(path)
        elif key != "whole":
            store.write(path, b"!" + store.read(path)[1:])
    site.add_row(site.write(f"d/r/t/{uuid.uuid4()}.gz", gzip.compress(b"[1]")), "stock")
    site.add_row(site.write(f"d/r/t/{uuid.uuid4()}.gz", gzip.compress(b"[1]")[:-6]), "stock gzip")
    site.add_row(site.write(f"d/r/t/{uuid.uuid4()}", b"[1, 2"), "stock cut")

    assert site("check", "--verify", "-t", "orders").status == 0
    done = site("check", "--verify", "-t", "copied", "-o", "json")
    damaged = {record["key"] for record in done.json["damaged"]}
    assert (done.status, damaged) == (1, {"flipped", "missing", "part", "meta", "stock gzip", "stock cut"})
    assert steps(done)["verify"]["detail"].startswith("1 XCom whole, 6 damaged or missing, 1 readable")
