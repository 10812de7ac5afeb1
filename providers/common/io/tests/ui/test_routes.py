import io
import tarfile
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

pytestmark = pytest.mark.stack

ROUTES = ["xcoms", "members", "preview", "download", "index", "rows"]


def test_airflow_lists_the_plugin(site):
    (ours,) = (each for each in site.api("GET", "/api/v2/plugins").json()["plugins"] if each["name"] == "xcom_files")
    assert [view["destination"] for view in ours["external_views"]] == ["task_instance"]
    assert [app["url_prefix"] for app in ours["fastapi_apps"]] == ["/xcom-files"]


def test_tasks_do_not_import_the_ui(site):
    assert site.xcom("invoices", site.run_id, "imports") == []


@pytest.mark.parametrize("route", ROUTES)
def test_rights_are_those_of_the_dags_xcoms(site, route):
    def status(user, dag_id, task_id, **query):
        return site.ask(route, task_id, dag_id, user, key="return_value", **query).status_code

    assert status(None, "invoices", "extract") == 401
    assert status("viewer", "invoices", "extract") == 200
    assert status("viewer", "payroll", "salaries") == 403
    assert status("admin", "payroll", "salaries") == 200


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("authorized", ["invoices", "~"])
def test_rights_to_one_dag_do_not_open_another(site, route, authorized):
    query = {"dag_id": "payroll", "run_id": site.run_id, "task_id": "salaries", "key": "return_value"}
    response = site.api("GET", f"/xcom-files/dags/{authorized}/{route}", "viewer", params=query)
    assert response.status_code == 404 or response.json() in ([], {"iteration": None, "xcoms": []})


@pytest.mark.parametrize("key", ["elsewhere", "other dag", "other dag, stock"])
def test_a_forged_row_is_not_served(site, key):
    listed = {entry["key"]: entry for entry in site.ask("xcoms", "forged").json()["xcoms"]}
    assert "refusal" in listed[key]
    assert "path" not in listed[key]
    for route in ("members", "preview", "download", "rows"):
        response = site.ask(route, "forged", key=key)
        assert response.status_code == 409
        assert "not one of its own" in response.json()["detail"]


def test_a_stock_file_is_served(site):
    assert site.ask("preview", "forged", key="stock").json()["rows"] == [["1.10"]]
    assert site.ask("download", "forged", key="stock").content == b'[{"total": 1.10}]'


@pytest.mark.parametrize("key", ["small", "unknown"])
def test_only_stored_xcoms_have_a_download(site, key):
    assert site.ask("download", "extract", key=key).status_code == 404


def test_a_stored_page_downloads_as_an_inert_attachment(site):
    response = site.ask("download", "hostile", key="page")
    assert response.content == site.store.read(site.path_of("hostile", "page"))
    expected = {
        "cache-control": "no-store",
        "content-disposition": 'attachment; filename="hostile.page.html"',
        "content-length": str(len(response.content)),
        "content-security-policy": "sandbox; default-src 'none'",
        "content-type": "application/octet-stream",
        "x-content-type-options": "nosniff",
    }
    assert {name: response.headers.get(name) for name in expected} == expected


def test_damage_late_in_a_file_fails_its_download(site):
    path = site.path_of("fragile", "long")
    whole = site.store.read(path)
    assert site.ask("download", "fragile", key="long").content == whole
    site.store.write(path, whole[:-1] + b"x")
    with pytest.raises(httpx.RemoteProtocolError):
        site.ask("download", "fragile", key="long")


def test_a_folder_downloads_as_an_archive(site):
    response = site.ask("download", "train", key="folder")
    assert response.headers["content-disposition"] == 'attachment; filename="train.folder.tar"'
    with tarfile.open(fileobj=io.BytesIO(response.content)) as archive:
        assert sorted(archive.getnames()) == ["model notes/é 1.txt", "scores.csv"]
        assert archive.extractfile("model notes/é 1.txt").read() == b"first\n"


def test_a_store_that_hangs_holds_up_nothing_else(site, s3_proxy):
    reached, released = threading.Event(), threading.Event()
    s3_proxy.refuse = lambda *_: reached.set() or (released.wait(120) and None)
    # This is more than the API server has threads.
    with ThreadPoolExecutor(50) as pool:
        try:
            waiting = [pool.submit(site.ask, "preview", "extract", key="totals") for _ in range(50)]
            assert reached.wait(60)
            assert len(site.ask("xcoms", "extract").json()["xcoms"]) == 3
            assert not any(each.done() for each in waiting)
            answers = {(each.result().status_code, each.result().json()["detail"][:38]) for each in waiting}
        finally:
            released.set()
    assert answers == {(504, "The store of XCom files did not answer")}
    assert len(site.ask("preview", "extract", key="totals").json()["rows"]) == 4
