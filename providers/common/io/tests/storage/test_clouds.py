"""What only Google Cloud Storage or Azure has."""

import json
from urllib.parse import parse_qs, urlsplit

import httpx
import pytest

from airflow.providers.common.io_xcom.compat import get_connection
from airflow.providers.common.io_xcom.errors import SettingError
from airflow.providers.common.io_xcom.handoff.paths import signed_url
from airflow.providers.common.io_xcom.reference import Reference
from airflow.providers.common.io_xcom.storage.connections import engine_url, locate
from support.backend import push
from support.clouds import ACCOUNT

pytestmark = pytest.mark.clouds


def through(store, monkeypatch, name, connection):
    monkeypatch.setenv(f"AIRFLOW_CONN_{name.upper()}", connection)
    store.configure(path=f"{store.server.scheme}://{name}@{store.bucket}/xcom")


def test_service_account_signs_with_version_4(gcs, monkeypatch):
    from cryptography.hazmat.primitives.asymmetric import rsa
    from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

    key = rsa.generate_private_key(65537, 2048).private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    account = {"type": "service_account", "project_id": "test", "client_email": "airflow@example.org"}
    account |= {"private_key": key.decode(), "token_uri": f"{gcs.server.endpoint}/token"}
    reference = Reference.from_row(push([1]))
    through(gcs, monkeypatch, "signing", gcs.server.connection(keyfile_dict=json.dumps(account)))
    url = signed_url(reference, 60)
    assert parse_qs(urlsplit(url).query).items() >= {"X-Goog-Expires": ["60"]}.items()
    assert httpx.get(url, trust_env=False).json() == [1]


def test_azure_checks_the_signature_and_a_token_cannot_sign(azure, monkeypatch):
    reference = Reference.from_row(push([1]))
    url, _, token = signed_url(reference, 60).partition("?")
    assert httpx.get(url, trust_env=False).status_code == 403
    assert httpx.delete(f"{url}?{token}", trust_env=False).status_code == 403
    through(azure, monkeypatch, "by_token", azure.server.connection(f"SharedAccessSignature={token}"))
    with pytest.raises(ValueError, match="neither the account's key nor an Entra ID login"):
        signed_url(reference, 60)


def test_abfss_gives_engines_the_url_that_spark_needs_and_duckdb_takes_it(azure, monkeypatch):
    azure.configure(path=azure.base.replace("abfs://", "abfss://"))
    url = engine_url(locate(Reference.from_row(push([{"n": 1}]))))
    assert url.startswith(f"abfss://{azure.bucket}@{ACCOUNT}.dfs.core.windows.net/xcom/dag/run/task/")
    monkeypatch.setenv("AIRFLOW_CONN_DUCK", '{"conn_type": "duckdb_xcom"}')
    assert get_connection("duck").get_hook().get_records(f"FROM read_json('{url}')") == [(1,)]


def test_sparks_url_as_the_setting_is_answered_with_airflows(azure):
    azure.configure(path="abfss://lake@airflow.dfs.core.windows.net/xcom")
    with pytest.raises(SettingError, match="not as a container. Write abfss://conn_id@lake/xcom"):
        push([1])
