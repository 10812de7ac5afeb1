"""The Dags folder of a stack, and what its Dags use to keep in step with their tests."""

import os
import shutil
from pathlib import Path

from support.processes import wait_for

TESTS = Path(__file__).parents[1]
EXAMPLES = TESTS.parent / "src/airflow/providers/common/io_xcom/example_dags"
# These hand a path to a tool that has no credentials for the stack's S3.
EXAMPLES_FOR_A_FOLDER = ("example_recipes", "example_spark")


def collect(home, *files):
    """Copy files to a new Dags folder in ``home``. Examples that need local files get a base path in ``home``."""
    (folder := home / "dags").mkdir(parents=True)
    for file in files:
        copy = Path(shutil.copy(file, folder))
        if file.stem in EXAMPLES_FOR_A_FOLDER:
            override = f"from support.stack_dags import configure\nconfigure(path='file://{home}/xcom')\n"
            copy.write_text(f"{copy.read_text()}\n{override}")
    return folder


def examples():
    return [*sorted(EXAMPLES.glob("example_*.py")), *EXAMPLES.glob("*.sql")]


def configure(**options):
    """Change XCom settings for the tasks of one Dag file, each of which loads it in a process of its own."""
    for name, value in options.items():
        os.environ[f"AIRFLOW__COMMON_IO__XCOM_OBJECTSTORAGE_{name.upper()}"] = str(value)


class Gate:
    """A place where a task waits until its test lets it go on."""

    def __init__(self, name, folder=None):
        self._name = name
        self._reached, self._opened = (Path(folder or os.environ["OUTCOMES"], f"{name} {s}") for s in ("at", "open"))

    def pass_through(self):
        self._reached.touch()
        wait_for(self._opened.exists, f"the test to open {self._name!r}", 600)

    def wait_for_task(self):
        wait_for(self._reached.exists, f"a task to reach {self._name!r}", 300)

    def open(self):
        self._opened.touch()
