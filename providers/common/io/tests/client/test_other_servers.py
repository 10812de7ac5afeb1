"""``Client`` against servers that are not the Airflow it hopes for, or that send it rows which they should not."""

import io
import json
import subprocess
import sys
import tarfile
import threading
import uuid
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy
import pytest
import scipy.sparse

from airflow.providers.common.io_xcom import Client, store_file
from airflow.providers.common.io_xcom.errors import XComFileError
from airflow.providers.common.io_xcom.formats import recipes
from airflow.providers.common.io_xcom.preview import preview
from airflow.providers.common.io_xcom.reference import XComId
from airflow.providers.common.io_xcom.ui.download import verified_pieces
from airflow.providers.common.io_xcom.values.vetting import described, vetted
from support.backend import IDS, facts, in_task, push
from support.processes import LOOPBACK, free_port

OURS = {"X-XCom-Files": "1"}
ROUTES = "/xcom-files/dags/dag"


class Server(HTTPServer):
    """Answers a path from ``answers``, and any other with a page, as Airflow does."""

    def __init__(self):
        super().__init__((LOOPBACK, 0), Handler)
        self.url, self.answers, self.asked = f"http://{LOOPBACK}:{self.server_port}", {}, []

    def holds(self, content=b"", **held):
        rows = json.dumps([{"run_id": "run", "map_index": -1} | held]).encode()
        self.answers |= {f"{ROUTES}/rows": (200, OURS, rows), f"{ROUTES}/download": (200, OURS, content)}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(path := self.path.partition("?")[0])
        status, headers, body = self.server.answers.get(path, (200, {}, b"<html>"))
        self.send_response_only(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)


@pytest.fixture
def serve():
    def start():
        started.append(server := Server())
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        return server

    started = []
    yield start
    for server in started:
        server.shutdown()
        server.server_close()


@pytest.fixture
def server(serve):
    return serve()


@pytest.fixture
def client(server):
    with Client(server.url, "token") as opened:
        yield opened


def archive(files, **attributes):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w") as tar:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            for attribute, value in (attributes | {"size": len(content)}).items():
                setattr(entry, attribute, value)
            tar.addfile(entry, io.BytesIO(content))
    return packed.getvalue()


@pytest.mark.parametrize(
    "url", ["", "localhost:8080", "ftp://localhost", "http://me:secret@localhost", "http://localhost:port"]
)
def test_what_is_no_address_is_refused(url):
    with pytest.raises(ValueError, match="needs the address of Airflow") as refusal:
        Client(url, "token")
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize("login", [{}, {"username": "me"}, {"token": "a", "username": "me", "password": "b"}])
def test_one_login_is_needed(login):
    with pytest.raises(TypeError, match="either token=, or username= and password="):
        Client("http://localhost", **login)


def test_nobody_listens():
    with Client(f"http://{LOOPBACK}:{free_port()}", "token") as client, pytest.raises(ConnectionError, match="reach"):
        client.list("dag")


def test_another_site_and_an_airflow_without_the_plugin_are_told_apart(server, client):
    with pytest.raises(ConnectionError, match="is not the API server of an Airflow 3"):
        client.list("dag")
    server.answers["/api/v2/version"] = (200, {}, b'{"version": "3.4.1"}')
    with pytest.raises(ConnectionError, match="does not have the xcom_files plugin"):
        client.list("dag")


def test_a_redirect_is_not_followed(server, client, serve):
    server.answers[f"{ROUTES}/index"] = (307, {"Location": (other := serve()).url}, b"")
    with pytest.raises(ConnectionError, match=f"redirects to {other.url}"):
        client.list("dag")
    assert other.asked == []


def test_a_file_is_fetched_once_and_kept_until_the_client_closes(folder, server, client, tmp_path):
    (tmp_path / "a.txt").write_text("text")
    with in_task():
        server.holds(b"text", reference=push(store_file(tmp_path / "a.txt")))
    first, second = client.value("dag", "task"), client.value("dag", "task")
    assert (first.read_text(), first.suffix, second, server.asked.count(f"{ROUTES}/download")) == (
        "text",
        ".txt",
        first,
        1,
    )
    client.close()
    assert not first.exists()


def test_a_file_that_changed_on_its_way_is_refused(folder, server, client, tmp_path):
    server.holds(b"[1,3]", reference=push([1, 2]))
    for read in (client.value, lambda *which: client.download(*which, to=tmp_path / "saved/value.json")):
        with pytest.raises(XComFileError, match="did not arrive as it was written"):
            read("dag", "task")
    assert list((tmp_path / "saved").iterdir()) == []


def test_a_path_in_a_reference_is_not_opened(folder, server, client, serve):
    row, other = push([{"from": "a local file"}]), serve()
    for path in (facts(row)["path"], f"{other.url}/value.json"):
        facts(row).update(path=path, size=None, checksum=None)
        server.holds(b'[{"from":"the server"}]', reference=row)
        assert client.value("dag", "task") == client.table("dag", "task").to_dicts() == [{"from": "the server"}]
    assert other.asked == []


def test_a_path_in_a_row_is_not_opened(folder, server, client):
    folder.write(stock := f"{folder.base}/dag/run/task/{uuid.uuid4()}", b'[{"a": 1}]')
    for row in (push([{"a": 1}]), stock):
        server.holds(row=row)
        with pytest.raises(XComFileError, match="does not serve"):
            client.table("dag", "task")


def test_a_path_in_the_notes_is_not_opened(folder, server, client):
    row = push({"part": iter(["a local file"])})
    own = {Path(facts(row)["path"]).name: folder.read(facts(row)["path"])}
    server.holds(archive(own), reference=row)
    with pytest.raises(XComFileError, match="did not arrive"):
        client.value("dag", "task")
    # Without this detail, no part is looked for until the value is read.
    del facts(row)["details"]["parts"]
    server.holds(*own.values(), reference=row)
    with pytest.raises(XComFileError, match="the file is missing"):
        list(client.value("dag", "task")["part"])


def test_an_archive_stays_in_its_folder(folder, server, client, tmp_path):
    (source := tmp_path / "source").mkdir()
    (source / "a").write_text("")
    with in_task():
        row = push(store_file(source))
    link = archive({"a": b""}, type=tarfile.SYMTYPE, linkname=str(source / "a"))
    for content in (archive({"../a": b""}), archive({str(tmp_path / "a"): b""}), link):
        server.holds(content, reference=row)
        with pytest.raises(XComFileError, match="not a file within it"):
            client.value("dag", "task")


def test_a_class_that_is_not_allowed_is_not_imported(server, client):
    server.holds(row={"__classname__": "this.Zen", "__version__": 1, "__data__": {}})
    with pytest.raises(ImportError, match="allow list"):
        client.value("dag", "task")
    assert "this" not in sys.modules


def test_with_no_settings_a_value_is_read_and_a_delta_table_is_not_opened(folder, server, serve, tmp_path):
    (tmp_path / "deltalake.py").write_text("raise SystemExit('The library was imported')")
    table = {"__classname__": "deltalake.table.DeltaTable", "__version__": 1, "__data__": {"table_uri": str(tmp_path)}}
    server.holds(b"[1,2]", reference=push([1, 2]))
    (other := serve()).holds(row={"nested": [table]})
    program = f"""
from airflow.providers.common.io_xcom import Client
print(Client({server.url!r}, "token").value("dag", "task"))
Client({other.url!r}, "token").value("dag", "task")
"""
    env = {"HOME": str(tmp_path), "NO_PROXY": "*"}
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, env=env, capture_output=True, text=True)
    assert "[1, 2]" in done.stdout.splitlines()
    assert done.stderr.endswith("which opens the place that it names. Pull it in a task.\n")


@pytest.mark.parametrize("threshold", [0, 1])
def test_what_the_routes_send_is_read_back(folder, server, client, tmp_path, threshold):
    folder.configure(threshold=threshold, compression="gzip")
    (empty := tmp_path / "empty").mkdir()
    (full := tmp_path / "full/deep").mkdir(parents=True)
    (full / "nothing.txt").touch()

    def read(value):
        reference = vetted(push(value), XComId(**IDS))
        server.holds(b"".join(verified_pieces(reference)), reference=described(reference).to_row())
        return client.value("dag", "task")

    with in_task():
        assert list(read(store_file(empty)).iterdir()) == []
        array, stream = numpy.arange(2000), iter([{"inner": numpy.ones(2000)}])
        value = read(
            {"twice": [array, array], "stream": stream, "folders": [store_file(empty), store_file(full.parent)]}
        )
    assert [each.tolist() for each in value["twice"]] == [array.tolist()] * 2
    assert value["stream"][0]["inner"].sum() == 2000
    assert [[path.name for path in each.rglob("*.txt")] for each in value["folders"]] == [[], ["nothing.txt"]]


def test_a_users_own_format_is_previewed_and_read(folder, server, client):
    folder.configure(formats=f"{recipes.__name__}.SPARSE_MATRIX")
    reference = vetted(push(scipy.sparse.eye_array(3, format="csr")), XComId(**IDS))
    assert preview(reference, 1).rows[0][1].startswith(b"PK".hex(" "))
    server.holds(b"".join(verified_pieces(reference)), reference=reference.to_row())
    assert client.value("dag", "task").toarray().tolist() == numpy.eye(3).tolist()
