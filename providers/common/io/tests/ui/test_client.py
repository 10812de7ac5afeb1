"""``Client``, on the same API servers as the tab. The tests' own process has no settings for their stores."""

import time
from datetime import date
from decimal import Decimal

import jwt
import pytest

from airflow.providers.common.io_xcom import Client
from airflow.providers.common.io_xcom.compat import AIRFLOW_VERSION
from airflow.providers.common.io_xcom.errors import XComFileError
from support.stack import PASSWORDS

pytestmark = pytest.mark.stack


@pytest.fixture
def client(site):
    with Client(site.url, site.token()) as opened:
        yield opened


def test_a_value_is_what_a_pull_gives(client):
    assert repr(client.value("invoices", "extract", key="small")) == "{'zebra': (1, 2.0), 'a': Decimal('1.10')}"
    stream = client.value("invoices", "extract")
    assert (len(stream), stream[0]["issued"], stream[0]["total"]) == (25_000, date(2026, 1, 1), Decimal("19.90"))
    assert client.value("invoices", "forged", key="stock") == [{"total": 1.1}]


def test_parts_files_and_folders_arrive(client):
    value = client.value("invoices", "train")
    assert (value["score"], value["weights"].sum(), value["errors"]["id"].tolist()) == (0.93, 499_500, [7, 9])
    assert client.value("invoices", "train", key="scores").read_text().startswith("id;score\n0;0,0\n")
    assert (client.value("invoices", "train", key="folder") / "model notes/é 1.txt").read_text() == "first\n"


def test_the_latest_run_is_the_default(site, client):
    assert client.value("payroll", "salaries")[0]["run"] == "later"
    assert client.value("payroll", "salaries", site.run_id)[0]["run"] == site.run_id


def test_a_mapped_task_gives_all_indexes_or_says_that_one_failed(site, client):
    assert client.value("invoices", "page") == [[{"page": "page 0"}], [{"page": "page 1"}]]
    assert client.value("payroll", "bonus", map_index=0) == [{"bonus": 0}]
    assert client.table("payroll", "bonus", site.run_id).to_dicts() == [{"bonus": 0}, {"bonus": 1}]
    with pytest.raises(LookupError, match="run 'later' is not whole: index 1 is failed"):
        client.table("payroll", "bonus")


@pytest.mark.skipif(AIRFLOW_VERSION < (3, 4), reason="Loops exist from Airflow 3.4")
def test_a_loop_needs_its_iteration(client):
    assert client.value("looped", "rounds.step", iteration=2) == [{"round": "round 2"}]
    assert client.table("looped", "rounds.part", iteration=1)["part"].to_list() == [
        "round 1, part 0",
        "round 1, part 1",
    ]
    with pytest.raises(ValueError, match="Choose an iteration from 1 to 2"):
        client.value("looped", "rounds.step")


def test_a_table(client):
    frame = client.table("invoices", "extract", kind="pandas", columns=["total", "id"])
    assert (frame.shape, frame.iloc[0].tolist()) == ((25_000, 2), [Decimal("19.90"), 1001])
    assert client.table("invoices", "page", kind="arrow").to_pydict() == {"page": ["page 0", "page 1"]}


def test_downloads(site, client, tmp_path, capsys):
    saved = client.download("invoices", "extract", to=tmp_path)
    assert (saved.name, saved.read_bytes()) == ("extract.return_value.jsonl", site.store.read(site.path_of("extract")))
    assert "100%" in capsys.readouterr().out
    assert (client.download("invoices", "train", key="folder", to=tmp_path / "model") / "scores.csv").is_file()
    parts = client.download("invoices", "train", to=tmp_path / "value")
    assert sorted(path.suffix for path in parts.iterdir()) == [".json", ".npy", ".parquet"]
    with pytest.raises(ValueError, match="in the database"):
        client.download("invoices", "extract", key="small", to=tmp_path)
    with pytest.raises(ValueError, match="map_index="):
        client.download("invoices", "page", to=tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["extract.return_value.jsonl", "model", "value"]


def test_a_damaged_file_leaves_nothing(site, client, tmp_path):
    whole = site.store.read(path := site.path_of("fragile", "long"))
    site.store.write(path, whole[:-1] + b"y")
    try:
        with pytest.raises(XComFileError, match="broke off"):
            client.download("invoices", "fragile", key="long", to=tmp_path / "long")
    finally:
        site.store.write(path, whole)
    assert list(tmp_path.iterdir()) == []


def test_the_list(site, client):
    assert [(each.run_id, each.task_id, each.map_index, each.format) for each in client.list("payroll")] == [
        ("later", "bonus", 0, None),
        ("later", "salaries", -1, "json"),
        (site.run_id, "bonus", 0, None),
        (site.run_id, "bonus", 1, None),
        (site.run_id, "salaries", -1, "json"),
    ]
    assert {each.key: each.size for each in client.list("invoices", "train")}["return_value"] > 8000


def test_a_slip_is_named(client):
    with pytest.raises(LookupError, match=r"Did you mean task_id='extract'\?"):
        client.value("invoices", "extrct")
    with pytest.raises(LookupError, match=r"Did you mean key='totals'\?"):
        client.value("invoices", "extract", key="total")


def test_a_user_reads_no_more_than_in_the_tab(site):
    with Client(f" {site.url}/api/v2/ ", username="viewer", password=PASSWORDS["viewer"]) as viewer:
        assert viewer.value("invoices", "imports") == []
        with pytest.raises(PermissionError, match="may not read the XComs of Dag 'payroll'"):
            viewer.value("payroll", "salaries")
        with pytest.raises(XComFileError, match="not one of its own"):
            viewer.value("invoices", "forged", key="other dag")


def test_a_bad_login_is_explained(site):
    claims = jwt.decode(site.token(), options={"verify_signature": False}) | {"exp": int(time.time()) - 3600}
    expired = jwt.encode(claims, site.env["AIRFLOW__API_AUTH__JWT_SECRET"], "HS512")
    for login, message in [
        ({"token": expired}, "refused the token .*Expired"),
        ({"token": "wrong"}, "refused the token"),
        ({"username": "admin", "password": "wrong"}, "refused the username and password"),
    ]:
        with Client(site.url, **login) as client, pytest.raises(PermissionError, match=message):
            client.list("invoices")
