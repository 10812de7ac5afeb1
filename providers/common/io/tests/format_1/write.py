"""Write this folder's files and rows with the installed Airflow: ``python -m format_1.write``.

It is for the release that introduces a case. Stored cases stay as they are, so that later releases must open them.
"""

import json
import tempfile
from pathlib import Path

import pytest

import conftest  # noqa: F401
from airflow.providers.common.io_xcom import store_as, store_file
from airflow.providers.common.io_xcom.compat import AIRFLOW_VERSION
from format_1 import values
from support.backend import OnS3, in_task, push
from support.s3 import S3Server


def a_file():
    with tempfile.NamedTemporaryFile(suffix=".csv") as file:
        file.write(b"a,b\n")
        file.flush()
        return store_file(file.name)


CASES = {
    "records": (lambda: values.RECORDS, {}),
    "document": (lambda: values.DOCUMENT, {"compression": "gzip"}),
    "wrapped": (lambda: values.DOCUMENT, {"threshold": -1}),
    "stream": (lambda: iter(values.RECORDS), {"threshold": 0, "compression": "zstd"}),
    "json array": (lambda: store_as(iter(values.RECORDS), "json"), {}),
    "jsonl list": (lambda: store_as(values.RECORDS, "jsonl"), {}),
    "parquet list": (lambda: store_as(values.RECORDS, "parquet"), {}),
    "parquet stream": (lambda: store_as(iter(values.RECORDS), "parquet"), {}),
    "frames": (lambda: [values.PANDAS, values.POLARS, values.ARROW, values.ARRAY], {}),
    "lazy": (lambda: [values.POLARS.lazy(), values.ARROW.to_reader()], {}),
    "bytes": (lambda: b"\x00\xff", {}),
    "file": (a_file, {}),
}


def main():
    folder = Path(__file__).parent / "airflow-{}.{}".format(*AIRFLOW_VERSION)
    folder.mkdir(exist_ok=True)
    stored = folder / "rows.json"
    rows = json.loads(stored.read_text()) if stored.exists() else {}
    with S3Server() as server, OnS3(server, pytest.MonkeyPatch(), values.BUCKET) as store, in_task():
        for name in CASES.keys() - rows.keys():
            build, options = CASES[name]
            store.configure(**{"threshold": 1, "compression": ""} | options)
            rows[name] = push(build(), key=name)
        for url in store.files():
            (folder / url.rpartition("/")[2]).write_bytes(store.read(url))
    stored.write_text("{\n" + ",\n".join(f"{json.dumps(n)}: {json.dumps(rows[n])}" for n in sorted(rows)) + "\n}\n")


if __name__ == "__main__":
    main()
