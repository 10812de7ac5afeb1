import json
import subprocess
import sys
from datetime import date
from types import SimpleNamespace

import pytest
from airflow.sdk.bases.xcom import BaseXCom

from airflow.providers.common.io_xcom.compat import SERIALIZES_MODELS
from support import models
from support.backend import is_reference, pull, push


@pytest.mark.parametrize(
    "value",
    [
        "text",
        "s3://bucket/some/other/file.json",
        7,
        1.5,
        None,
        {"b": [1, 2.0, None, True], "a": {"é": "✓"}},
        list(range(5000)),
        (1, {2}),
        date(2026, 1, 1),
        models.AllowedLine("a", [1]),
        *[models.AllowedNote(text="a")] * SERIALIZES_MODELS,
        models.AllowedCustom(1),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_ordinary_small_value_is_stored_as_airflow_stores_it(folder, value):
    folder.configure(threshold=100_000)
    assert push(value) == BaseXCom.serialize_value(value)
    assert folder.files() == []


@pytest.mark.parametrize("value", [[{"id": n, "name": "é"} for n in range(20)], list(range(9000)), "x" * 50])
def test_threshold_measures_what_the_stock_backend_measures(folder, value):
    size = len(json.dumps(value))
    folder.configure(threshold=size + 1)
    assert not is_reference(push(value))
    folder.configure(threshold=size)
    assert is_reference(push(value))


def test_wrapped_value_opens_under_airflows_default_backend(folder):
    folder.configure(threshold=1000)
    assert repr(BaseXCom.deserialize_value(SimpleNamespace(value=push([-0.0, "\0"])))) == r"[-0.0, '\x00']"


def test_branch_decision_stays_where_the_scheduler_reads_it(folder):
    folder.configure(threshold=0)
    assert push({"followed": ["a"]}, key="skipmixin_key") == {"followed": ["a"]}


def test_row_from_a_later_release_asks_for_an_upgrade(folder):
    with pytest.raises(OSError, match="Upgrade airflow-provider-xcom-files"):
        pull(push([1, 2]) | {"__version__": 2})


def test_small_value_imports_no_client_and_no_optional_library(s3):
    s3.configure(threshold=1000)
    script = """
import sys
from support.backend import pull, push
assert pull(push({"a": 1})) == {"a": 1} and pull(push([-0.0])) == [0]
print({"s3fs", "botocore", "pandas", "pyarrow", "polars", "duckdb"} & set(sys.modules))
"""
    done = subprocess.run([sys.executable, "-c", f"import sys; sys.path[:] = {sys.path}{script}"], capture_output=True)
    assert done.stdout.splitlines()[-1:] == [b"set()"], done.stderr
    assert s3.server.requests == []
