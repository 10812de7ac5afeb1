import json
import os

import pytest
import yaml

from airflow.providers.common.io_xcom.get_provider_info import get_provider_info
from support.dag_runs import TESTS

STAND_IN = """
from airflow.plugins_manager import AirflowPlugin

def stand_in():
    return "theirs"

def xcom_path(ti, task_id):
    return "theirs"

class Stock(AirflowPlugin):
    name = "common_io"
    macros = [stand_in, xcom_path]
"""


def test_provider_yaml_says_what_airflow_loads():
    assert yaml.safe_load((TESTS.parents[3] / "provider.yaml").read_text()) == get_provider_info()


def test_airflow_lists_the_provider_and_its_plugins(dag_runs):
    home = dag_runs.home()
    assert "airflow-provider-xcom-files" in home.airflow("providers", "list", "-o", "plain").stdout
    plugins = json.loads(home.airflow("plugins", "-o", "json").stdout.splitlines()[-1])
    assert {"common_io", "xcom_files"} <= {plugin["name"] for plugin in plugins}


@pytest.mark.parametrize("found", ["before ours", "after ours"])
def test_macros_join_a_stock_plugin_of_the_same_name(dag_runs, found):
    home = dag_runs.home()
    (metadata := home.path / "site" / "stand_in-1.0.dist-info").mkdir(parents=True)
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: stand-in\nVersion: 1.0\n")
    (metadata / "entry_points.txt").write_text("[airflow.plugins]\ncommon_io = stand_in:Stock\n")
    (metadata.parent / "stand_in.py").write_text(STAND_IN)
    # Entry points are found in the order of sys.path, where PYTHONPATH precedes installed packages.
    (home.path / "sitecustomize.py").write_text(f"import sys; sys.path.append({str(metadata.parent)!r})")
    first = metadata.parent if found == "before ours" else home.path
    home.run("other_backend", PYTHONPATH=os.pathsep.join([str(first), home.env["PYTHONPATH"]]))
    assert home.outcomes["stand-in"] == "theirs"
    assert home.outcomes["path"].startswith("file://")
    assert "already registered" not in home.output
