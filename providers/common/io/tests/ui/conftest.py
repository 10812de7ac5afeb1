import os
import shutil
import signal
import tempfile
import uuid
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import quote

import pytest

from airflow.providers.common.io_xcom.compat import AIRFLOW_VERSION
from support.backend import Folder, OnS3, facts
from support.processes import LOOPBACK, free_port
from support.servers import Postgres
from support.stack import PASSWORDS, Stack

HERE = Path(__file__).parent
# Airflow's own run ids hold a plus sign and colons.
RUN_ID = "nightly__2026-01-02T03:00:00+00:00"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


class Site(Stack):
    """A stack below a path prefix, on which the Dags of this folder have run."""

    run_id = RUN_ID

    def __init__(self, home, store, prefix):
        env = {
            "AIRFLOW__CORE__AUTH_MANAGER": "per_dag_auth.PerDagAuthManager",
            "AIRFLOW__CORE__XCOM_BACKEND": os.environ["AIRFLOW__CORE__XCOM_BACKEND"],
            "AIRFLOW__COMMON_IO__XCOM_OBJECTSTORAGE_PATH": store.base,
            "AIRFLOW__COMMON_IO__XCOM_OBJECTSTORAGE_THRESHOLD": "1024",
            # The first task waits for the API server to warm up.
            "AIRFLOW__WORKERS__EXECUTION_API_TIMEOUT": "120",
            "PYTHONPATH": str(HERE),
        }
        super().__init__(home, HERE / "dags", env)
        self.store, self.sessions = store, {}
        self.url += prefix
        self.env["AIRFLOW__API__BASE_URL"] = self.url
        self.env["AIRFLOW__CORE__EXECUTION_API_SERVER_URL"] = f"{self.url}/execution/"

    def _start_infrastructure(self):
        """The site on S3 keeps its rows in PostgreSQL."""
        if isinstance(self.store, OnS3):
            # PostgreSQL may run as another user, who cannot enter pytest's temporary folders.
            cluster = Path(self._cleanup.enter_context(tempfile.TemporaryDirectory(prefix="postgres-")))
            postgres = self._start(Postgres(cluster, self._log("postgres"), free_port()))
            self._cleanup.callback(postgres.stop, signal.SIGQUIT)
            postgres.wait_until(postgres.is_ready)
            database = f"postgresql+psycopg2://airflow@{LOOPBACK}:{postgres.port}/postgres"
            self.env["AIRFLOW__DATABASE__SQL_ALCHEMY_CONN"] = database

    def run_dags(self):
        self.run("payroll", run_id=RUN_ID)
        self.trigger("payroll", run_id="later")
        if AIRFLOW_VERSION >= (3, 4):
            self.trigger("looped", run_id=RUN_ID)
        (outside := self.home / "outside.json").write_text('["confidential"]')
        base = self.store.base.replace("store@", "")
        stock, foreign = (f"{base}/{dag_id}/{RUN_ID}/forged/{uuid.uuid4()}" for dag_id in ("invoices", "payroll"))
        self.store.write(stock, b'[{"total": 1.10}]')
        self.store.write(foreign, b'["confidential"]')
        forged = {
            "stock": stock,
            "elsewhere": {"path": f"file://{outside}"},
            "other dag": facts(self.xcom("payroll", RUN_ID, "salaries")),
            "other dag, stock": foreign,
        }
        self.run("invoices", run_id=RUN_ID, conf={"forged": forged})
        assert self.wait("payroll", "later") == "failed"
        assert AIRFLOW_VERSION < (3, 4) or self.wait("looped", RUN_ID) == "success"

    def path_of(self, task_id, key="return_value"):
        return facts(self.xcom("invoices", RUN_ID, task_id, key))["path"]

    def ask(self, route, task_id, dag_id="invoices", user="admin", **query):
        query = {"run_id": RUN_ID, "task_id": task_id} | query
        return self.api("GET", f"/xcom-files/dags/{dag_id}/{route}", user, params=query)

    def page_of(self, task_id, dag_id="invoices"):
        return f"{self.url}/dags/{dag_id}/runs/{quote(RUN_ID)}/tasks/{task_id}"


@pytest.fixture(scope="session", params=["s3-postgres", "folder-below-prefix"])
def site(request, tmp_path_factory):
    if AIRFLOW_VERSION < (3, 1):
        pytest.skip("Plugin views exist from Airflow 3.1")
    home = tmp_path_factory.mktemp("site")
    on_s3 = request.param == "s3-postgres"
    with pytest.MonkeyPatch.context() as patch:
        store = OnS3(request.getfixturevalue("s3_server"), patch) if on_s3 else Folder(home / "xcom", patch)
    with Site(home, store, "" if on_s3 else "/team/airflow") as site:
        if on_s3:
            # The API server has to find the connection in the database.
            added = site.cli("connections", "add", "store", "--conn-json", store.server.connection())
            assert added.returncode == 0, added.stderr
        site.run_dags()
        yield site


@pytest.fixture
def s3_proxy(site):
    """What the API server's requests to S3 pass through."""
    if not isinstance(site.store, OnS3):
        pytest.skip("Only a remote store refuses or hangs")
    yield site.store.server
    site.store.server.reset()


@pytest.fixture(scope="session")
def chromium():
    from playwright.sync_api import expect, sync_playwright

    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    assert program, "These tests need Chromium on PATH."
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def visit(site, chromium):
    """Open a browser window, signed in through Airflow's form, that may ask nothing of other servers."""
    elsewhere, errors = [], []

    def refuse(route):
        if "/xcom-files/" in route.request.frame.url:
            elsewhere.append(route.request.url)
        route.abort()

    def open_window(user="admin", **options):
        options = {"viewport": {"width": 1600, "height": 1000}, "locale": "en-US"} | options
        options["storage_state"] = site.sessions.get(user)
        context = closing.enter_context(chromium.new_context(**options))
        context.grant_permissions(["clipboard-read", "clipboard-write"])
        context.route(lambda url: not url.startswith(f"{origin}/"), refuse)
        context.set_default_timeout(60_000)
        page = context.new_page()
        page.on("pageerror", lambda error: "/xcom-files/" in (error.stack or "") and errors.append(error))
        if user not in site.sessions:
            page.goto(f"{site.url}/auth/login")
            page.locator("[name=username]").fill(user)
            page.locator("[name=password]").fill(PASSWORDS[user])
            page.locator("[type=submit]").click()
            page.wait_for_url(lambda url: "/auth/" not in url)
            site.sessions[user] = context.storage_state() | {"origins": []}
        return SimpleNamespace(page=page, tab=page.frame_locator("iframe[title='XCom Files']"))

    origin = "/".join(site.url.split("/")[:3])
    with ExitStack() as closing:
        yield open_window
    assert (elsewhere, errors) == ([], [])
