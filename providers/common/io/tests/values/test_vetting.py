import gc
import os
import uuid
from dataclasses import replace
from pathlib import Path

import numpy
import pytest

from airflow.providers.common.io_xcom.errors import XComFileError
from airflow.providers.common.io_xcom.preview import column_types, preview
from airflow.providers.common.io_xcom.reference import Reference, XComId
from airflow.providers.common.io_xcom.values.vetting import (
    RefusedError,
    described,
    pinned,
    vetted,
    vetted_members,
    vetted_pull,
)
from support.backend import IDS, facts, push

XCOM = XComId(**IDS)
RECORDS = [{"a": 1}]


def forged(**fields):
    return replace(Reference.from_row(push(RECORDS)), **fields).to_row()


def local(url):
    return Path(url.removeprefix("file://"))


@pytest.fixture
def secret(tmp_path):
    (path := tmp_path / "secret.json").write_text('["secret"]')
    return path


@pytest.mark.parametrize("threshold", [0, 1])
def test_an_xcoms_own_files_are_served(store, threshold):
    store.configure(threshold=threshold)
    with pinned(reference := described(vetted(push(RECORDS), XCOM))) as stored:
        assert preview(reference, 1, stored=stored).rows == [["1"]]
        assert column_types(reference) == [("a", "BIGINT")]


def test_a_value_in_the_row_is_no_file(folder):
    assert [vetted(row, XCOM) for row in (None, 1, "text", {"path": "file:///x"})] == [None] * 4


def test_files_that_are_not_the_xcoms_own_are_refused(folder, secret):
    name = facts(push(RECORDS))["path"].removeprefix(folder.base)
    others = [
        f"file://{secret}",
        f"file://{secret.parent}{name}",
        f"{folder.base}2{name}",
        f"{folder.base}/..{name}",
        f"{folder.base}/dag/run/task/notes.json",
        facts(push(RECORDS, dag_id="other"))["path"],
    ]
    rows = [forged(path=url) for url in others]
    rows += [forged(sidecar={"holds": ["columns"], "path": url, "size": 10, "checksum": 0}) for url in others]
    rows += [f"{folder.base}/{start}/run/task/{uuid.uuid4()}" for start in ("other", "dag2")]
    for row in rows:
        with pytest.raises(RefusedError, match="not one of its own"):
            vetted(row, XCOM)


@pytest.mark.parametrize(
    "fields", [{"path": 1}, {"size": "1"}, {"checksum": None}, {"compression": "rar"}, {"sidecar": {"path": "x"}}]
)
def test_a_malformed_reference_is_refused(folder, fields):
    with pytest.raises(RefusedError):
        vetted(forged(**fields), XCOM)


def test_a_row_cannot_choose_the_connection(s3):
    assert vetted(forged(conn_id="other"), XCOM).conn_id == "store"


@pytest.mark.parametrize("kind", ["link", "linked folder", "pipe"])
def test_links_and_special_files_are_refused(folder, secret, kind):
    reference = vetted(push(RECORDS), XCOM)
    path = local(reference.path)
    if kind == "linked folder":
        path.parent.symlink_to(path.parent.rename(secret.parent / "moved"))
    else:
        path.unlink()
        path.symlink_to(secret) if kind == "link" else os.mkfifo(path)
    with pytest.raises(RefusedError, match="link or a special file"), pinned(reference):
        pass


def test_a_link_made_after_the_check_is_not_followed(folder, secret):
    folder.write(url := f"{folder.base}/dag/run/task/{uuid.uuid4()}", b'["own"]')
    with pinned(reference := vetted(url, XCOM)) as stored:
        local(url).unlink()
        local(url).symlink_to(secret)
        assert preview(reference, 1, stored=stored).rows == [["own"]]


def test_damage_is_reported_under_the_files_own_name(folder):
    reference = vetted(push(RECORDS), XCOM)
    folder.write(reference.path, b"[]")
    with pytest.raises(XComFileError, match=f"{reference.path}: it has 2 bytes"), pinned(reference) as stored:
        preview(reference, 1, stored=stored)


@pytest.mark.parametrize("threshold", [0, 1])
def test_a_vetted_pull_gives_the_value_and_its_parts(store, threshold):
    store.configure(threshold=threshold)
    value = vetted_pull(push({"bytes": b"one", "array": numpy.arange(2), "stream": iter(RECORDS)}), XCOM)
    gc.collect()
    assert (value["bytes"], value["array"].tolist(), list(value["stream"])) == (b"one", [0, 1], RECORDS)


def test_a_part_that_is_a_link_is_refused(folder, secret):
    row = push({"stream": iter(RECORDS)})
    _, part = vetted_members(vetted(row, XCOM))
    local(part.reference.path).rename(secret)
    local(part.reference.path).symlink_to(secret)
    with pytest.raises(RefusedError, match="link or a special file"):
        list(vetted_pull(row, XCOM)["stream"])


def test_a_part_is_never_one_of_another_dag(folder):
    foreign = facts(push({"stream": iter(["secret"])}, dag_id="other"))["details"]
    row = push({"stream": iter(RECORDS)})
    facts(row)["details"] = foreign
    with pytest.raises(RefusedError, match="not one of its own"):
        vetted_members(vetted(row, XCOM))
    with pytest.raises(XComFileError, match="missing"):
        list(vetted_pull(row, XCOM)["stream"])
