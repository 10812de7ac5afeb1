import os
import uuid
from decimal import Decimal

import pytest

from support.backend import facts


def test_it_shows_the_path_the_columns_and_the_first_rows(site):
    shown = site("show", "inventory", "orders", site.run_id, "-n", "2", "-o", "json").json
    assert [shown["path"]] == site.files("/orders/")
    assert (shown["format"], shown["rows"]) == ("json", 300)
    assert {column["name"] for column in shown["columns"]} == {"id", "price", "note"}
    assert shown["preview"]["rows"] == [["0", "1.50", "[bold]\x1b[2J"], ["1", "1.50", None]]


def test_its_query_runs_in_duckdb_and_cell_text_stays_text(site, duck):
    text = site("show", " Inventory", "Orders", "--key", "Return_Value").out
    assert "[bold]\\x1b[2J" in text
    assert duck.sql(text.splitlines()[-1]).sum("price").fetchall() == [(Decimal(450),)]


def test_value_in_the_database_has_a_query_and_no_path(site, duck):
    shown = site("show", "inventory", "orders", "-k", "small", "-o", "json").json
    assert (shown["path"], shown["value"]) == (None, '[{"a": 1}, {"a": 2}]')
    assert duck.sql(f"FROM {shown['xcom_table']}").fetchall() == [(1,), (2,)]


def test_stock_file_and_value_that_is_no_table(site):
    site.add_row(site.write(f"d/r/t/{uuid.uuid4()}", b"[1, 2]"), "stock")
    shown = site("show", "inventory", "copied", "-k", "stock", "-o", "json").json
    assert (shown["preview"]["rows"], shown["xcom_table"]) == ([["1"], ["2"]], None)
    assert "reads a copy" in shown["why_no_table"]


def test_index_and_attempt_can_be_chosen(site):
    assert site("show", "inventory", "mapped", "--map-index", "1", "-o", "json").json["rows"] == 2
    retried = ("show", "inventory", "retried", "-k", "early", "-n", "1", "-o", "json")
    assert site(*retried).json["preview"]["rows"] == [["2"]]
    if site.table == "xcom_v2":
        first = site("ls", "-t", "retried", "-o", "json").json[0]["ti_id"]
        assert site(*retried, "--ti-id", first).json["preview"]["rows"] == [["1"]]


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        (["inventry", "orders"], "Did you mean 'inventory'?"),
        (["inventory", "orders", "yesterday"], "Choose one such as 'manual__"),
        (["inventory", "retried"], "has no XCom 'return_value'. Choose one such as 'early'"),
        (["inventory", "mapped"], "indexes 0, 1. Choose one with --map-index"),
        (["inventory", "mapped", "--map-index", "7"], "indexes 0, 1"),
        (["inventory", "orders", "--ti-id", "abc"], "`ls -o json`"),
    ],
)
def test_xcom_that_is_not_there_gets_a_remedy(site, arguments, remedy):
    done = site("show", *arguments)
    assert (done.status, done.out) == (1, "")
    assert remedy in done.err


def test_missing_file_is_an_error(site):
    site.store.remove(*site.files("/orders/"))
    done = site("show", "inventory", "orders")
    assert done.status == 1
    assert "the file is missing" in done.err


def test_only_the_start_of_a_large_file_is_read(s3_site):
    row = s3_site.push([{"text": os.urandom(500).hex()} for _ in range(8000)])
    s3_site.add_row(row, "large")
    s3_site.store.server.reset()
    assert len(s3_site("show", "inventory", "copied", "-k", "large", "-o", "json").json["preview"]["rows"]) == 10
    ranges = [request.headers["Range"] for request in s3_site.store.server.requests if request.method == "GET"]
    assert max(int(text.rpartition("-")[2]) for text in ranges) < facts(row)["size"] / 10
