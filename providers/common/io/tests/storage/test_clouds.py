"""What only Google Cloud Storage or Azure has."""

import json
import subprocess
import sys
import time
from urllib.parse import parse_qs, urlsplit

import httpx
import pytest
from airflow.sdk.io import attach

from airflow.providers.common.io_xcom.compat import get_connection
from airflow.providers.common.io_xcom.errors import SettingError
from airflow.providers.common.io_xcom.handoff.paths import signed_url
from airflow.providers.common.io_xcom.reference import Reference
from airflow.providers.common.io_xcom.storage.connections import engine_url, locate
from support.backend import push
from support.clouds import ACCOUNT, azurite
from support.processes import LOOPBACK, free_port, is_listening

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
    assert parse_qs(urlsplit(url).query)["X-Goog-Expires"] == ["60"]
    assert httpx.get(url, trust_env=False).json() == [1]


def test_azure_checks_the_signature_and_a_token_cannot_sign(azure, monkeypatch):
    reference = Reference.from_row(push([1]))
    url, _, token = signed_url(reference, 60).partition("?")
    assert httpx.get(url, trust_env=False).status_code == 403
    assert httpx.delete(f"{url}?{token}", trust_env=False).status_code == 403
    through(azure, monkeypatch, "by_token", azure.server.connection(f"SharedAccessSignature={token}"))
    with pytest.raises(ValueError, match="neither the account's key nor an Entra ID login"):
        signed_url(reference, 60)


class _Login:
    """Stands for Entra ID. Azurite reads a token's claims, and does not check who signed it."""

    async def get_token(self, *_scopes, **_options):
        import jwt
        from azure.core.credentials import AccessToken

        now = int(time.time())
        claims = {"aud": "https://storage.azure.com", "iss": "https://sts.windows.net/test/", "oid": "o", "tid": "t"}
        return AccessToken(jwt.encode(claims | {"iat": now, "nbf": now, "exp": now + 3600}, "k" * 32), now + 3600)


def test_entra_id_login_signs_with_a_delegation_key(folder, tmp_path, monkeypatch, request):
    from adlfs import AzureBlobFileSystem
    from azure.storage.blob.aio import BlobServiceClient

    # Azurite takes tokens only over TLS.
    port, certificate, key = free_port(), tmp_path / "certificate.pem", tmp_path / "key.pem"
    make = f"openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:{LOOPBACK}"
    subprocess.run([*make.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    server = azurite(tmp_path, port, "--oauth", "basic", "--cert", certificate, "--key", key)
    request.addfinalizer(server.kill)
    server.start()
    server.wait_until(lambda: is_listening(port))

    fs = AzureBlobFileSystem(ACCOUNT, account_host=f"{LOOPBACK}:{port}/{ACCOUNT}", anon=True)
    fs.service_client = BlobServiceClient(fs.account_url, _Login(), connection_verify=str(certificate))
    fs.mkdir("lake")
    attach("abfs", "by_login", fs=fs)
    monkeypatch.setenv("AIRFLOW_CONN_BY_LOGIN", '{"conn_type": "wasb"}')
    folder.configure(path="abfs://by_login@lake/xcom")

    # Azurite does not know this client's version of the signature, so it cannot serve the URL.
    query = parse_qs(urlsplit(signed_url(Reference.from_row(push([1])), 60)).query)
    assert (query["skoid"], query["sp"], query["se"]) == (["o"], ["r"], query["ske"])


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


def test_push_to_s3_imports_no_other_clouds_client(s3):
    script = f"import sys; sys.path[:] = {sys.path}; from support.backend import push; push([1]); print(*sys.modules)"
    modules = set(subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout.split())
    assert modules & {"s3fs", "google.auth", "azure.identity"} == {"s3fs"}
    assert len(s3.files()) == 1
