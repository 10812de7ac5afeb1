"""The commands on every kind of store."""

import pytest

from airflow.providers.common.io_xcom import store_file
from airflow.providers.common.io_xcom.settings import Location
from support.backend import facts, in_task, pull, push

NOW = ("clean", "--older-than", "0s", "--yes")


def test_check_ls_and_clean_know_files_and_folders(open_site, any_store, tmp_path):
    site = open_site(any_store)
    (tmp_path / "model/deep").mkdir(parents=True)
    for name in ("a b.txt", "deep/_weights"):
        (tmp_path / "model" / name).write_text("12345")
    with in_task():
        kept, waste = (push(store_file(tmp_path / "model")) for _ in range(2))
    site.add_row(kept, "model")
    foreign = site.write("a/b/c/mine.folder/notes.txt")
    before = set(site.files())

    assert site("check", "--verify").status == 0
    assert [record["size"] for record in site("ls", "-t", "copied", "-o", "json").json] == [10]
    assert site("show", "inventory", "copied", "-k", "model").status == 0
    assert (site("clean", "--yes", "--older-than", "60d").status, set(site.files())) == (0, before)
    going = {*site.files("-copy-"), *site.files(facts(waste)["path"])}
    assert (len(going), site(*NOW).status, set(site.files())) == (3, 0, before - going)
    assert foreign in site.files()
    assert (pull(kept) / "deep/_weights").read_text() == "12345"

    any_store.write(f"{facts(kept)['path']}/deep/_weights", b"54321")
    (damaged,) = site("check", "--verify", "-o", "json").json["damaged"]
    assert "deep/_weights: its checksum differs" in damaged["problem"]


def test_empty_prefix_is_clean_and_a_missing_bucket_is_an_error(open_site, bucket):
    site = open_site(bucket)
    bucket.configure(path=f"{bucket.base}-unused")
    assert site(*NOW)[::2] == (0, "Nothing to delete.\n")
    bucket.configure(path=bucket.base.replace(bucket.bucket, "absent"))
    assert (done := site(*NOW)).status == 1
    assert "Cannot list" in done.err


@pytest.mark.clouds
@pytest.mark.parametrize("name", ["gcs", "azure"])
def test_listing_takes_a_request_for_a_page_and_not_for_a_folder(open_site, request, name):
    site = open_site(store := request.getfixturevalue(name))
    store.server.reset()
    assert site(*NOW, "--dry-run", "--list", "-o", "json").json[0]["path"].startswith(Location.parse(store.base).url)
    assert len(store.server.requests) == 1
