"""Run the example Dag on real Airflow in a temporary home, and print what SQL read from the task's file.

It works in any environment that has the package and its duckdb extra.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

DAG_ID = "example_xcom_path"
# The Dag's own query names the columns of invoices.
ANY_COLUMNS = 'SELECT * FROM {{ macros.common_io.xcom_table(ti, "extract_invoices") }}'
SHOWN_ROWS = 5
SHOWN_CHARACTERS = 150


def checked_input(text):
    path = Path(text).expanduser().resolve()
    try:
        value = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise argparse.ArgumentTypeError(f"{path} is not a readable file with one JSON document: {error}") from None
    if not isinstance(value, list | dict):
        raise argparse.ArgumentTypeError(f"{path} holds a single {type(value).__name__}. Give a list or an object.")
    return path


def configure(home, file):
    """Importing Airflow writes to its home, so this comes first, and drops the user's own settings."""
    for name in [name for name in os.environ if name.startswith("AIRFLOW")]:
        del os.environ[name]
    os.environ.update(
        AIRFLOW_HOME=str(home),
        AIRFLOW__CORE__LOAD_EXAMPLES="False",
        AIRFLOW__CORE__XCOM_BACKEND="airflow.providers.common.io_xcom.backend.XComObjectStorageBackend",
        AIRFLOW__COMMON_IO__XCOM_OBJECTSTORAGE_PATH=f"file://{home}/xcom",
        AIRFLOW__COMMON_IO__XCOM_OBJECTSTORAGE_THRESHOLD="1",
        AIRFLOW_CONN_DUCKDB_DEFAULT='{"conn_type": "duckdb_xcom"}',
        INVOICES_FILE=str(file or ""),
    )


def airflow(home, *arguments):
    log = home / "airflow.log"
    with log.open("a") as output:
        done = subprocess.run([sys.executable, "-m", "airflow", *arguments], stdout=output, stderr=output)
    if done.returncode:
        sys.exit(f"{log.read_text()[-3000:]}\n`airflow {' '.join(arguments)}` failed. Its whole log is {log}")


def show(home):
    from airflow.models.xcom import XComModel
    from airflow.utils.session import create_session

    from airflow.providers.common.io_xcom.backend import XComObjectStorageBackend

    with create_session() as session:
        stored = {xcom.task_id: xcom.value for xcom in session.query(XComModel)}
    rows = XComObjectStorageBackend.deserialize_value(SimpleNamespace(value=stored["flatten_invoices"]))
    print(f"flatten_invoices read {len(rows):,} row{'s' * (len(rows) != 1)} with DuckDB{':' if rows else '.'}")
    for row in rows[:SHOWN_ROWS]:
        text = repr(row)
        print(f"  {text[:SHOWN_CHARACTERS]}{'...' * (len(text) > SHOWN_CHARACTERS)}")
    print(
        f"It read them in place from the file of extract_invoices:\n  {stored['extract_invoices']['__data__']['path']}"
    )
    print(f"Everything that this run wrote is in {home}, which you can delete.")


def main():
    parser = argparse.ArgumentParser(prog="scripts/example", description=__doc__.partition("\n")[0])
    parser.add_argument("file", nargs="?", type=checked_input, help="a JSON file to use instead of made-up invoices")
    file = parser.parse_args().file
    home = Path(tempfile.mkdtemp(prefix="xcom-files-example-"))
    configure(home, file)
    from airflow.providers.common.io_xcom import example_dags

    (home / "dags").mkdir()
    for name in (f"{DAG_ID}.py", "flatten_invoices.sql"):
        shutil.copy(Path(example_dags.__file__).with_name(name), home / "dags")
    if file:
        (home / "dags/flatten_invoices.sql").write_text(ANY_COLUMNS)
    print("Running the Dag on Airflow, with SQLite and a local folder ...", flush=True)
    airflow(home, "db", "migrate")
    airflow(home, "dags", "test", DAG_ID)
    show(home)


if __name__ == "__main__":
    main()
