import os
from collections.abc import Sequence
from decimal import Decimal

import numpy
import pandas
import pytest
from airflow.sdk import ObjectStoragePath

from airflow.providers.common.io_xcom import store_as, store_file
from airflow.providers.common.io_xcom.errors import UnstorableValueError, XComFileError
from support.backend import facts, in_task, pull, purge, push
from support.values import assert_identical

RECORDS = [{"id": 1, "total": Decimal("1.10")}, {"total": Decimal("2"), "id": None}] * 3000 + [{"late": [{"a": 1}]}]


@pytest.fixture(autouse=True)
def _task():
    with in_task():
        yield


@pytest.mark.parametrize("arrange", [list, iter])
@pytest.mark.parametrize("name", ["json", "jsonl", "parquet"])
@pytest.mark.parametrize("records", [RECORDS, []], ids=["records", "empty"])
def test_records_come_back_exact_from_each_format(folder, name, arrange, records):
    folder.configure(threshold=10**9)
    stored = store_as(arrange(records), f" {name.upper()}")
    assert isinstance(stored, Sequence)
    assert len(stored) == len(records)
    (path,) = folder.files()
    assert path.endswith(f".{name}")
    found = pull(push(stored))
    assert_identical(found if arrange is list else list(found), records)
    assert folder.files() == [path]


def test_formats_that_do_not_suit_the_value_are_refused(folder):
    frame = pandas.DataFrame({"a": [1]})
    assert pull(push(store_as(frame, "parquet"))).equals(frame)
    assert pull(push(store_as({"a": 1}, "json"))) == {"a": 1}
    for value, name in ((frame, "json"), ({"a": 1}, "jsonl"), ("text", "parquet")):
        with pytest.raises(UnstorableValueError, match="Pass a list"):
            store_as(value, name)
    with pytest.raises(ValueError, match="json, jsonl, parquet"):
        store_as([], "csv")


@pytest.mark.parametrize("value", [RECORDS, [{"array": numpy.array(1)}]], ids=["one file", "with parts"])
def test_one_result_under_two_keys_survives_either_deletion(store, value):
    store.configure(threshold=0)
    stored = store_as(value, "jsonl")
    first, second, nested = push(stored, key="a"), push(stored, key="b"), push({"in": stored})
    purge(first)
    assert pull(second) == value
    purge(second)
    assert pull(nested) == {"in": value}
    purge(nested)
    assert store.files() == []


@pytest.mark.parametrize(("name", "ending"), [("a [1].CSV", ".CSV"), ("day.2027.csv.gz", ".csv.gz"), ("plain", "")])
def test_file_is_copied_at_once_with_its_extension(store, tmp_path, name, ending):
    store.configure(compression="zstd")
    (source := tmp_path / name).write_bytes(b"a,b\n")
    stored = store_file(source)
    source.unlink()
    path = pull(push(stored))
    assert isinstance(path, ObjectStoragePath)
    assert path.read_bytes() == b"a,b\n"
    assert path.name.partition(".xf-")[2].partition(".")[1:] == ending.partition(".")[1:]
    assert pull(push(store_file(path))).read_bytes() == b"a,b\n"


def test_pull_of_a_file_checks_its_size(store):
    row = push(store_file(__file__))
    store.write(facts(row)["path"], b"short")
    with pytest.raises(XComFileError, match="has 5 bytes"):
        pull(row)


def test_missing_file_stores_nothing(folder, tmp_path):
    with pytest.raises(FileNotFoundError):
        store_file(tmp_path / "absent.csv")
    assert folder.files() == []


def test_object_is_taken_by_its_exact_key(s3):
    for key in ("in//x.csv", "in/x.csv", "in/./x.csv"):
        s3.write(f"s3://{s3.bucket}/{key}", key.encode())
    for key in ("in//x.csv", "in/x.csv"):
        assert pull(push(store_file(f"s3://store@{s3.bucket}/{key}"))).read_bytes() == key.encode()


def test_refusal_names_the_call_and_no_xcom(folder):
    with pytest.raises(UnstorableValueError, match="^The value given to store_as in task 'task' cannot be stored"):
        store_as([object()], "json")


TREE = {"_SUCCESS": b"", "year=2026/part [0].csv": b"a\n1\n", "year=2027/é/b.bin": b"\xff" * 9}


@pytest.fixture
def tree(tmp_path):
    for name, content in TREE.items():
        (path := tmp_path / "tree" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    return tmp_path / "tree"


def contents(folder):
    fs, root = folder.fs, folder.path.rstrip("/")
    return {path.removeprefix(f"{root}/"): fs.open(path).read() for path in fs.find(root)}


@pytest.mark.parametrize("threshold", [0, 1000])
def test_folder_is_one_xcom_that_can_be_passed_on(store, tree, threshold):
    store.configure(threshold=threshold)
    stored = store_file(f"{tree}/")
    first, nested = push(stored), push({"model": stored})
    assert ("_SUCCESS" in str(first)) == (threshold > 0)
    second = push(store_file(pull(first)))
    purge(first)
    assert contents(pull(second)) == contents(pull(nested)["model"]) == TREE
    purge(second)
    purge(nested)
    assert store.files() == []


@pytest.mark.parametrize(("name", "content"), [("_SUCCESS", None), ("_SUCCESS", b"x"), ("new", b"")])
def test_folder_that_is_not_as_written_is_not_handed_over(store, tree, name, content):
    row = push(store_file(tree))
    url = f"{facts(row)['path']}/{name}"
    store.remove(url) if content is None else store.write(url, content)
    with pytest.raises(XComFileError, match=repr(name)):
        pull(row)


def test_folder_takes_in_what_its_links_lead_to_and_may_be_empty(folder, tree, tmp_path):
    (linking := tmp_path / "linking").mkdir()
    assert list(pull(push(store_file(linking))).iterdir()) == []
    (linking / "tree").symlink_to(tree)
    assert contents(pull(push(store_file(linking)))) == {f"tree/{name}": data for name, data in TREE.items()}


@pytest.mark.parametrize("fault", [lambda path: path.symlink_to(path.parent), os.mkfifo], ids=["cycle", "pipe"])
def test_folder_that_cannot_be_copied_whole_stores_nothing(folder, tree, fault):
    fault(tree / "z")
    with pytest.raises(UnstorableValueError, match="links to itself|not an ordinary file"):
        store_file(tree)
    assert folder.files() == []


def test_failure_half_way_through_a_folder_leaves_no_file(s3, tree):
    s3.server.refuse = lambda method, path: 403 if method == "PUT" and "b.bin" in path else None
    with pytest.raises(XComFileError):
        store_file(tree)
    assert s3.files() == []
