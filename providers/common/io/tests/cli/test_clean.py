import json
import os
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pyarrow as pa
import pytest

from airflow.providers.common.io_xcom.reference import XComId
from airflow.providers.common.io_xcom.storage.names import FileName, folder_of
from support.backend import facts

NOW = ("clean", "--older-than", "0s", "--yes", "-o", "json")


def groups(done):
    return {f"{record['action']} {record['group']}": record["files"] for record in done.json}


def gone_after(site, *options):
    """Age every file, clean, and return the files that went."""
    site.age_files()
    before = set(site.files())
    done = site("clean", "--yes", *options)
    assert done.status == 0, done.err
    return before - set(site.files())


def name_for(site, task_id, role="", deployment="prod"):
    name = FileName.new(XComId("inventory", site.run_id, task_id, "key"), deployment)
    return str(name._replace(role=role, extension=".json"))


def set_state(site, task_id, state, started_ago=0):
    started = (datetime.now(UTC) - timedelta(seconds=started_ago)).strftime("%Y-%m-%d %H:%M:%S.%f")
    site.sql("UPDATE task_instance SET state = ?, start_date = ? WHERE task_id = ?", state, started, task_id)


def test_only_the_copy_goes_while_every_row_is_there(site):
    attempts = 2 if site.table == "xcom_v2" else 1
    (copy,) = site.files("-copy-")
    assert gone_after(site) == {copy}
    assert len(site.files("/retried/")) == attempts
    assert site("clean").err == "Nothing to delete.\n"


def test_deleted_rows_lose_all_their_files_and_the_emptied_folders(site):
    site.delete_rows("nested")
    (kept_empty := site.store.root / "not-emptied").mkdir()
    old_run = facts(site.push(dag_id="deleted_dag"))["path"]
    expected = {*site.files("/nested/"), *site.files("-copy-"), old_run}
    assert len(expected) == 5
    assert gone_after(site) == expected
    assert [path for path in site.store.root.rglob("*") if path.is_dir() and not any(path.iterdir())] == [kept_empty]


def test_folders_of_a_run_under_way_stay(site):
    site.sql("UPDATE dag_run SET state = 'queued'")
    (copy,) = gone_after(site)
    assert Path(copy.removeprefix("file://")).parent.is_dir()


def test_sidecar_and_parts_of_a_row_stay(site):
    site.store.configure(threshold=0)
    site.add_row(site.push({"frame": pa.table({"n": [1]})}))
    gone_after(site)
    assert len(site.files("/gone/")) == 3


@pytest.mark.parametrize(("answer", "deletes"), [("", False), ("n\n", False), ("\n", False), (" Yes \n", True)])
def test_it_asks_first(site, answer, deletes):
    done = site("clean", answer=answer)
    assert "Delete 1 file (" in done.err
    assert (done.status, len(site.files("-copy-"))) == ((0, 0) if deletes else (3, 1))


def test_dry_run_lists_the_files_and_wins_over_yes(site):
    done = site("clean", "--dry-run", "--list", "--yes", "-o", "json")
    assert (done.status, [record["path"] for record in done.json]) == (0, site.files("-copy-"))
    assert "1 file" in done.err


@pytest.mark.parametrize(
    ("age", "goes"), [(None, False), ("3d", False), ("2 Days 1h", False), (" 47H", True), ("30m", True), ("0", True)]
)
def test_young_files_stay(site, age, goes):
    site.age_files(2 * 86400)
    assert site("clean", "--yes", *(("--older-than", age) if age else ())).status == 0
    assert bool(site.files("-copy-")) != goes


@pytest.mark.parametrize("age", ["7", "-1d", "6M", "soon", "", "1y"])
def test_unclear_age_is_refused(site, age):
    done = site("clean", "--yes", f"--older-than={age}")
    assert (done.status, len(site.files("-copy-"))) == (2, 1)
    assert "30d" in done.err or "90d" in done.err


def test_rows_spare_their_files_however_they_are_spelled(site):
    def respelled(row):
        return json.loads(json.dumps(row).replace(site.store.base, "s3a://old_conn@alias//mnt"))

    (copy,) = site.files("-copy-")
    site.add_row(respelled(site.push()))
    site.add_row(json.dumps(site.push()).replace("/", "\\/"))
    site.add_row({"results": [{"deep": site.push()}], "padding": "x" * 50_000})
    site.add_row(facts(site.push())["path"])
    site.add_row(site.push() | {"__version__": 99})
    assert gone_after(site) == {copy}


def test_stock_files_go_only_on_request_and_only_without_a_row(site):
    gone_after(site)
    instance, other = f"d/manual__2027-01-01T00:00:00+00:00/t/ti-{uuid.uuid4()}", f"d/r/t/ti-{uuid.uuid4()}"
    site.add_row(site.write(f"d/r/t/{uuid.uuid4()}.gz").replace(site.store.base, "s3://conn@elsewhere/x"))
    site.add_row(json.dumps(site.write(f"{instance}/my%20key.json")))
    site.add_row(site.write(f"{other}/my%20key.json").replace("%20", " "))
    site.store.configure(deployment="")
    unmarked = facts(site.push())["path"]
    site.store.configure(deployment="prod")
    orphans = {site.write(f"d/r/t/{uuid.uuid4()}"), site.write(f"{instance}/deleted.json.gz"), unmarked}
    assert gone_after(site) == set()
    assert groups(site(*NOW))["keep unmarked"] == 3
    assert gone_after(site, "--include-unmarked") == orphans


def test_no_option_deletes_what_others_wrote(site, tmp_path):
    gone_after(site)
    ours = name_for(site, "gone")
    site.write(name_for(site, "gone", deployment="staging"))
    for name in ("README.md", "a/b/c/data.json", f"{ours}.bak", f"backup/{ours}", f"nested/d/r/t/{uuid.uuid4()}"):
        site.write(name)
    (outside := tmp_path / "outside" / ours).parent.mkdir(parents=True)
    outside.write_text("[]")
    os.utime(outside, (0, 0))
    (site.store.root / ours).parent.with_name("link").symlink_to(outside.parent)
    everything = ("--force", "--include-unmarked", "--ignore-archives")
    assert gone_after(site, *everything) == set()
    assert groups(site(*NOW, *everything)).items() >= {"keep other_deployment": 1, "keep foreign": 5}.items()
    assert outside.exists()


def test_without_a_deployment_name_it_says_what_to_set(site):
    site.store.configure(deployment="")
    done = site("clean", "--yes")
    assert (done.status, len(site.files("-copy-"))) == (0, 1)
    assert "[xcom_files] deployment is not set" in done.err
    assert gone_after(site, "--include-unmarked") == set()


@pytest.mark.parametrize("state", [None, "queued", "running", "deferred", "up_for_retry", "a_later_state"])
def test_unfinished_task_keeps_its_whole_folder(site, state):
    held = {site.write(name_for(site, "copied", role)) for role in ("", "page1")} | set(site.files("-copy-"))
    held.add(site.write(f"inventory/{site.run_id}/copied/{uuid.uuid4()}"))
    set_state(site, "copied", state)
    assert gone_after(site, "--older-than", "0s", "--include-unmarked") == set()
    set_state(site, "copied", "failed")
    assert gone_after(site, "--include-unmarked") == held


def test_file_that_a_running_task_pushed_in_another_name_stays(site):
    set_state(site, "orders", "running", started_ago=600)
    site.push(task_id="mapped")
    site.age_files(300)
    assert groups(site(*NOW))["keep during_a_task"] == 2
    site.age_files(900)
    assert groups(site(*NOW)).items() >= {"delete value": 1, "delete copy": 1}.items()


def test_empty_database_stops_it_unless_forced(site):
    site.sql(f"DELETE FROM {site.table}")
    before = site.files()
    done = site("clean", "--yes")
    assert (done.status, site.files()) == (3, before)
    assert "probably the wrong one" in done.err
    assert gone_after(site, "--force") == set(before)
    assert list(site.store.root.iterdir()) == []


def test_database_of_another_deployment_on_the_same_path_stops_it(site):
    site.sql(f"DELETE FROM {site.table}")
    site.add_row(site.write(f"d/r/t/{uuid.uuid4()}"))
    site.store.configure(deployment="staging")
    site.add_row(site.push())
    site.store.configure(deployment="prod")
    before = site.files()
    assert (site("clean", "--yes", "--include-unmarked").status, site.files()) == (3, before)


@pytest.mark.parametrize("table", ["xcom", "task_instance"])
def test_unreadable_table_stops_it_even_when_forced(site, table):
    site.sql(f"ALTER TABLE {site.table if table == 'xcom' else table} RENAME TO elsewhere")
    before = site.files()
    done = site("clean", "--yes", "--force")
    assert (done.status, site.files()) == (1, before)
    assert "sql_alchemy_conn" in done.err


@pytest.mark.parametrize("name", ["xcom_v3", "_airflow_archived__xcom_v2__20300101", "XCom_backup"])
def test_table_that_may_hold_xcoms_stops_it_even_when_forced(site, name):
    site.sql(f"CREATE TABLE {name} AS SELECT * FROM {site.table} WHERE {site.rows_of('nested')}")
    site.delete_rows("nested")
    before = site.files()
    done = site("clean", "--yes", "--force")
    assert (done.status, site.files()) == (1, before)
    assert name in done.err
    assert len(gone_after(site, "--ignore-archives")) == 4


def test_archive_without_a_value_column_stops_it(site):
    site.sql("CREATE TABLE _airflow_deleted__xcom__20300101 (payload)")
    done = site("clean", "--yes", "--force", "--ignore-archives")
    assert (done.status, len(site.files("-copy-"))) == (1, 1)
    assert "does not know" in done.err


def test_airflow_that_names_its_archives_differently_stops_it(site, monkeypatch):
    monkeypatch.setattr("airflow.utils.db_cleanup.ARCHIVE_TABLE_PREFIX", "_old_")
    done = site("clean", "--yes", "--force")
    assert (done.status, len(site.files("-copy-"))) == (1, 1)
    assert "does not know" in done.err


def test_audit_log_says_what_was_deleted(site):
    size = len(site.store.read(*site.files("-copy-")))
    for options in (["--dry-run"], [], []):
        gone_after(site, *options)
    ((extra,),) = site.sql("SELECT extra FROM log WHERE event = 'cli_xcom_files_clean'")
    assert json.loads(extra) == {
        "path": site.store.base,
        "deployment": "prod",
        "files": 1,
        "bytes": size,
        "finished": True,
    }


def test_missing_folder_is_an_error(site):
    site.store.configure(path=f"{site.store.base}-unmounted")
    done = site("clean", "--yes")
    assert done.status == 1
    assert "Cannot list" in done.err


def test_shadowed_row_from_before_an_upgrade_keeps_its_file(site):
    if site.table == "xcom":
        pytest.skip("This Airflow has one XCom table")
    (copy,) = site.files("-copy-")
    site.sql(
        "INSERT INTO legacy_task_data_owner SELECT dag_id, task_id, run_id, -1, id FROM task_instance"
        " WHERE task_id = 'orders'"
    )
    site.sql(
        "INSERT INTO xcom_v1 (dag_run_id, dag_id, run_id, task_id, key, value, timestamp)"
        " VALUES (1, 'inventory', ?, 'orders', 'return_value', ?, '2020-01-01 00:00:00.000000')",
        *(site.run_id, json.dumps(site.push(task_id="orders"))),
    )
    assert gone_after(site) == {copy}
    assert [record["attempt"] for record in site("ls", "-t", "orders", "-o", "json").json] == ["earlier", "current"]
    assert site("show", "inventory", "orders", "-o", "json").json["rows"] == 300


def test_s3_is_listed_in_pages_and_deleted_in_batches_with_its_abandoned_uploads(s3_site):
    site, s3 = s3_site, s3_site.store
    kept = set(site.files()) - set(site.files("/nested/")) | {f"s3://{s3.bucket}/xcom-sibling/{name_for(site, 'gone')}"}
    for url in kept - set(site.files()):
        s3.write(url, b"")
    for _ in range(1001):
        site.write(name_for(site, "gone"))
    set_state(site, "copied", "up_for_retry")
    uploads = [f"xcom/{name}" for name in (name_for(site, "gone"), name_for(site, "copied"), "somebody/else.bin")]
    for key in uploads:
        s3.server.client.create_multipart_upload(Bucket=s3.bucket, Key=key)
    done = site(*NOW)
    assert (done.status, set(site.files())) == (0, kept)
    assert {upload["Key"] for upload in s3.open_uploads()} == set(uploads[1:])
    asked = [f"{request.method} {request.path}" for request in s3.server.requests]
    assert [sum(word in line for line in asked) for word in ("list-type=2", "?delete", "DELETE ")] == [2, 2, 1]
    assert len(asked) == 6
    assert all("Content-MD5" in request.headers for request in s3.server.requests if request.method == "POST")


@pytest.mark.parametrize(("refused", "right"), [("list-type", "s3:ListBucket)"), ("?uploads", "MultipartUploads")])
def test_refused_listing_stops_it_before_it_deletes(s3_site, refused, right):
    before = s3_site.files()
    s3_site.store.server.refuse = lambda _method, path: 403 if refused in path else None
    done = s3_site(*NOW)
    assert (done.status, s3_site.files()) == (1, before)
    assert right in done.err


def test_refused_delete_fails_and_a_second_run_finishes(s3_site):
    s3_site.store.server.refuse = lambda method, _path: 403 if method == "POST" else None
    done = s3_site(*NOW)
    assert done.status == 1
    assert "s3:DeleteObject" in done.err
    s3_site.store.server.refuse = None
    assert (s3_site(*NOW).status, s3_site.files("/nested/")) == (0, [])


def test_task_that_pushes_and_finishes_during_the_listing_keeps_its_file(s3_site):
    site = s3_site
    set_state(site, "copied", "running", started_ago=7200)
    row = site.push(task_id="copied")

    def finish_the_task(_method, path):
        if "?uploads" in path:
            site.add_row(row)
            set_state(site, "copied", "success")

    site.store.server.refuse = finish_the_task
    assert site(*NOW).status == 0
    assert site.files(folder_of("inventory", site.run_id, "copied")) == [facts(row)["path"]]
