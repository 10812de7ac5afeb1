import os
import tempfile

# Airflow reads these when it is first imported.
for name in [name for name in os.environ if name.startswith(("AIRFLOW_", "AWS_"))]:
    del os.environ[name]
_home = tempfile.TemporaryDirectory(prefix="airflow-tests-")
os.environ.update(
    AIRFLOW_HOME=_home.name,
    AIRFLOW__CORE__ALLOWED_DESERIALIZATION_CLASSES="airflow.* support.models.Allowed*",
    AIRFLOW__CORE__LOAD_EXAMPLES="False",
    AIRFLOW__CORE__XCOM_BACKEND="airflow.providers.common.io_xcom.backend.XComObjectStorageBackend",
    AWS_CONFIG_FILE=os.devnull,
    AWS_EC2_METADATA_DISABLED="true",
    AWS_SHARED_CREDENTIALS_FILE=os.devnull,
    NO_PROXY="*",
)

import duckdb  # noqa: E402
import pytest  # noqa: E402
from hypothesis import HealthCheck, settings  # noqa: E402

from support.backend import Folder, OnS3  # noqa: E402
from support.dag_runs import DagRuns  # noqa: E402
from support.s3 import S3Server  # noqa: E402

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=150, suppress_health_check=list(HealthCheck)
)
settings.register_profile("long", settings.get_profile("seeded"), derandomize=False, max_examples=5000)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def s3_server():
    with S3Server() as server:
        yield server


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The backend, on a local folder, with threshold 1."""
    with Folder(tmp_path / "xcom", monkeypatch) as store:
        yield store


@pytest.fixture
def s3(s3_server, monkeypatch):
    """The backend, on a new bucket through an Airflow connection, with threshold 1."""
    s3_server.reset()
    with OnS3(s3_server, monkeypatch) as store:
        yield store
    s3_server.reset()


@pytest.fixture(params=["folder", "s3"])
def store(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def duck():
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
        connection.execute("SET TimeZone = 'UTC'")
        yield connection


@pytest.fixture(scope="session")
def dag_runs(tmp_path_factory):
    return DagRuns(tmp_path_factory.mktemp("dag-runs"))
