"""One stack for the whole suite: on moto through a connection, at threshold 0 unless a Dag file says otherwise."""

from pathlib import Path

import pytest

from support import stack_dags
from support.dag_runs import xcom_env
from support.outcomes import Outcomes
from support.stack import Stack


@pytest.fixture(scope="session")
def bucket(s3_server):
    return s3_server.new_bucket()


@pytest.fixture(scope="session")
def stack(tmp_path_factory, s3_server, bucket):
    home = tmp_path_factory.mktemp("stack")
    (home / "outcomes").mkdir()
    main_job = [stack_dags.EXAMPLES / name for name in ("example_xcom_path.py", "flatten_invoices.sql")]
    dags = stack_dags.collect(home, *main_job, *Path(__file__).with_name("dags").glob("*.py"))
    connection = {"AIRFLOW_CONN_STACK_STORE": s3_server.connection()}
    env = xcom_env(home, path=f"s3://stack_store@{bucket}/xcom", threshold=0) | connection
    # Some Dags are triggered by assets.
    env["AIRFLOW__SCHEDULER__USE_JOB_SCHEDULE"] = "True"
    with Stack(home, dags, env) as running, pytest.MonkeyPatch.context() as patch:
        # So that tests can pull what tasks pushed.
        patch.setenv(*connection.popitem())
        yield running


@pytest.fixture(scope="session")
def outcomes(stack):
    return Outcomes(stack.home / "outcomes")


@pytest.fixture(scope="session")
def keys_of(s3_server, bucket):
    """List the files of one run."""

    def keys(dag_id, run_id):
        listing = s3_server.client.list_objects_v2(Bucket=bucket, Prefix=f"xcom/{dag_id}/{run_id}/")
        return [entry["Key"] for entry in listing.get("Contents", [])]

    return keys
