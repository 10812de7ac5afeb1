"""Write the cases that this folder lacks: ``python -m format_2.write``.

It is for the release that introduces a case. Stored cases stay as they are, so that later releases must open them.
"""

import json
import tempfile
from functools import partial
from pathlib import Path

import pytest
from scipy import sparse

import conftest  # noqa: F401
from airflow.providers.common.io_xcom import store_as, store_file
from airflow.providers.common.io_xcom.reference import XComId
from airflow.providers.common.io_xcom.values.push import shared_items
from format_2 import values
from support.backend import IDS, OnS3, in_task, push
from support.s3 import S3Server

STORED = Path(__file__).with_name("stored")


def a_folder():
    with tempfile.TemporaryDirectory() as folder:
        for name, content in values.FOLDER.items():
            (path := Path(folder, name)).parent.mkdir(exist_ok=True)
            path.write_bytes(content)
        return store_file(folder)


CASES = {
    **{name: (partial(values.PYTHON.get, name), {}) for name in values.PYTHON},
    **{name: (partial(values.FRAMES.get, name), {}) for name in values.FRAMES},
    "wrapped": (lambda: values.OBJECTS, {"threshold": -1}),
    "ordered": (lambda: values.ORDERED, {"threshold": -1}),
    "irregular parquet": (lambda: store_as(values.IRREGULAR, "parquet"), {}),
    "parquet stream": (lambda: store_as(iter(values.PYTHON["records"]), "parquet"), {}),
    "nested frames": (lambda: [values.FRAMES["JSON columns"]] * 2, {}),
    "small frames": (lambda: values.SMALL_FRAMES, {}),
    "shared": (lambda: shared_items(XComId(**IDS), {"rows": values.PYTHON["records"]}), {}),
    "folder": (a_folder, {"threshold": 0}),
    "own format": (lambda: sparse.csr_array(values.SPARSE), {}),
}


def main():
    STORED.mkdir(exist_ok=True)
    listed = STORED / "rows.json"
    rows = json.loads(listed.read_text()) if listed.exists() else {}
    with S3Server() as server, OnS3(server, pytest.MonkeyPatch(), values.BUCKET) as store, in_task():
        for name in CASES.keys() - rows.keys():
            build, options = CASES[name]
            store.configure(**{"threshold": 1, "formats": values.FORMATS} | options)
            rows[name] = push(build(), key=name)
        for url in store.files():
            (path := STORED / url.partition("/dag/run/task/")[2]).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(store.read(url))
    listed.write_text("{\n" + ",\n".join(f"{json.dumps(n)}: {json.dumps(rows[n])}" for n in sorted(rows)) + "\n}\n")


if __name__ == "__main__":
    main()
