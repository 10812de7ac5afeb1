from urllib.parse import parse_qsl, quote, urlsplit

import httpx
import pytest

from airflow.providers.common.io_xcom.compat import AIRFLOW_VERSION

pytestmark = pytest.mark.stack

DAG = "signed_url"
TASKS = ["python", "failing", "command", "variable"]
MASKS_RENDERED_FIELDS = AIRFLOW_VERSION >= (3, 1)


@pytest.fixture(scope="module")
def run(stack):
    if not MASKS_RENDERED_FIELDS:
        pytest.skip("xcom_url needs Airflow 3.1")
    run_id = stack.trigger(DAG)
    stack.wait(DAG, run_id)
    assert stack.task_states(DAG, run_id) == dict.fromkeys(["produce", *TASKS], "success") | {"failing": "failed"}
    return run_id


def spellings_of_signature(url):
    (signature,) = (value for name, value in parse_qsl(urlsplit(url).query) if name.lower().endswith("signature"))
    return {signature, quote(signature, safe="")}


def logs_holding(stack, secrets):
    texts = {str(file.relative_to(stack.home)): file.read_text(errors="replace") for file in stack.home.rglob("*.log")}
    return {name for name, text in texts.items() if any(secret in text for secret in secrets)}


@pytest.mark.parametrize("task", TASKS)
def test_url_downloads_the_file(run, outcomes, s3_server, task):
    url = outcomes[f"url {task}"]
    assert url.startswith(s3_server.endpoint)
    assert httpx.get(url, trust_env=False).json() == [{"n": 1}]


@pytest.mark.parametrize("task", TASKS)
def test_signature_is_masked_in_every_log(stack, run, outcomes, task):
    url = outcomes[f"url {task}"]
    assert urlsplit(url).path in stack.logs(DAG, run, task)
    assert logs_holding(stack, spellings_of_signature(url)) == set()


@pytest.mark.parametrize("task", TASKS)
def test_signature_is_not_in_the_rendered_fields_or_elsewhere_in_the_database(stack, run, outcomes, task):
    url = outcomes[f"url {task}"]
    rendered = str(stack.rendered_fields(DAG, run, task))
    assert urlsplit(url).path in rendered
    database = b"".join(file.read_bytes() for file in stack.home.glob("airflow.db*"))
    assert [secret for secret in spellings_of_signature(url) if secret in rendered or secret.encode() in database] == []


@pytest.mark.skipif(MASKS_RENDERED_FIELDS, reason="This Airflow masks the rendered fields that it stores")
def test_airflow_that_would_store_the_signature_gets_no_url(stack):
    run = stack.trigger(DAG)
    assert stack.wait(DAG, run) == "failed"
    assert "needs Airflow 3.1" in stack.logs(DAG, run, "variable")
    assert not any(b"Signature=" in file.read_bytes() for file in stack.home.glob("airflow.db*"))
