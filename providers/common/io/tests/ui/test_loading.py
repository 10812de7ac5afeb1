import json
import subprocess
import sys

from airflow.providers.common.io_xcom.compat import AIRFLOW_VERSION

LOAD_AS_A_TASK_DOES = """
import sys
from airflow.providers.common.io_xcom.compat import plugins
from airflow.providers.common.io_xcom.handoff import macros
plugins.plugin_base()
before = set(sys.modules)
from airflow.providers.common.io_xcom.plugin import XComFilesPlugin
XComFilesPlugin().on_load()
print(sorted(set(sys.modules) - before))
"""


def test_loading_the_plugin_imports_nothing_else():
    done = subprocess.run([sys.executable, "-c", LOAD_AS_A_TASK_DOES], capture_output=True, text=True, check=True)
    assert done.stdout.splitlines()[-1] == "['airflow.providers.common.io_xcom.plugin']"


def test_the_cli_lists_the_tab_where_airflow_has_plugin_views(dag_runs):
    plugins = json.loads(dag_runs.home().airflow("plugins", "-o", "json").stdout.splitlines()[-1])
    (ours,) = (plugin for plugin in plugins if plugin["name"] == "xcom_files")
    listed = [entry["name"] for kind in ("fastapi_apps", "external_views") for entry in ours.get(kind, [])]
    assert listed == (["XCom Files"] * (2 if AIRFLOW_VERSION >= (3, 1) else 1))
