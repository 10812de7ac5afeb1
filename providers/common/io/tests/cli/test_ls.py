import json
import uuid
from pathlib import Path

import pyarrow as pa
import yaml

from support.backend import facts


def size_on_disk(site, task_id):
    return sum(Path(url.removeprefix("file://")).stat().st_size for url in site.files(f"/{task_id}/"))


def test_it_lists_every_stored_xcom_in_order(site):
    earlier = [("retried", -1, "earlier", "json", 200)] * (site.table == "xcom_v2")
    fields = ("task_id", "map_index", "attempt", "format", "rows")
    assert [
        tuple(map(record.get, fields)) for record in site("ls", "-o", "json").json if record["task_id"] != "nested"
    ] == [
        ("mapped", 0, "current", "parquet", 1),
        ("mapped", 1, "current", "parquet", 2),
        ("orders", -1, "current", "json", 300),
        *earlier,
        ("retried", -1, "current", "json", 200),
    ]


def test_totals_are_the_sizes_on_disk_with_nested_parts(site):
    totals = {record["task_id"]: record for record in site("ls", "--by", "Task", "-o", "json").json}
    assert {name: record["size"] for name, record in totals.items()} == {
        name: size_on_disk(site, name) for name in ("mapped", "nested", "orders", "retried")
    }
    assert (totals["mapped"]["xcoms"], totals["mapped"]["rows"]) == (2, 3)
    assert site("ls", "-t", "mapped").out.splitlines()[-1].startswith("Total: 2 XComs, 3 rows, ")


def test_it_asks_the_store_nothing_and_admits_unknown_sizes(s3_site):
    site = s3_site
    site.store.configure(threshold=0)
    site.add_row(site.push({"frame": pa.table({"n": [1]})}), "parts")
    site.add_row(site.write(f"d/r/t/{uuid.uuid4()}"), "stock")
    site.add_row(json.dumps(twice := site.push()), "twice")
    site.store.server.reset()
    done = site("ls", "-t", "copied", "-o", "json")
    assert [record["size"] for record in done.json] == [None, None, facts(twice)["size"]]
    assert "3 XComs (2 of unknown size)" in done.err
    assert site.store.server.requests == []


def test_every_output_holds_the_same_records(site):
    records = site("ls", "-o", "json").json
    assert yaml.safe_load(site("ls", "-o", " YAML").out) == records
    assert [line.split()[-1] for line in site("ls", "-o", "plain").out.splitlines()[1:]] == [r["path"] for r in records]
    assert site("ls", "-t", "copied", "-o", "json").json == []


def test_ids_work_as_typed_and_a_wrong_one_is_corrected(site):
    assert len(site("ls", "-d", " Inventory", "-r", site.run_id, "-t", "ORDERS ", "-o", "json").json) == 1
    done = site("ls", "-d", "inventory", "-t", "order")
    assert done.status == 1
    assert "Did you mean 'orders'?" in done.err


def test_row_that_cannot_be_read_is_named_and_the_rest_are_listed(site):
    site.add_row(f"s3://elsewhere/d/r/t/ti-{uuid.uuid4()}/key.json", "moved")
    done = site("ls", "-o", "json")
    assert (done.status, done.json[0]["task_id"]) == (1, "mapped")
    assert "XCom 'moved' of task 'copied'" in done.err


def test_text_that_imitates_a_reference_is_not_followed_outside_the_base_path(site):
    row = site.push()
    facts(row)["path"] = "file:///elsewhere/secret.json"
    site.add_row(json.dumps(row))
    assert site("ls", "-t", "copied", "-o", "json").json == []
