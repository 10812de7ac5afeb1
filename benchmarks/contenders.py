"""Each way of passing a value, as ``push(value) -> handle`` and ``pull(handle) -> value``."""

import io
import itertools
import logging
import os
import shutil
import tempfile
from types import SimpleNamespace

IDS = {"dag_id": "benchmark", "run_id": "run", "task_id": "task", "key": "return_value"}


class Backend:
    def __init__(self, backend):
        self._backend = backend

    def push(self, value):
        return self._backend.serialize_value(value, **IDS)

    def pull(self, row):
        return self._backend.deserialize_value(SimpleNamespace(value=row))

    def remove(self, row):
        self._backend.purge(SimpleNamespace(value=row))


def ours():
    from airflow.providers.common.io_xcom.backend import XComObjectStorageBackend

    return Backend(XComObjectStorageBackend)


def stock():
    from airflow.providers.common.io.xcom.backend import XComObjectStorageBackend

    return Backend(XComObjectStorageBackend)


class Bare:
    """The library call alone, to a local file: no exactness, no checksum, no fsync."""

    def __init__(self, value):
        self._write, self._read = _library_calls(value)
        self._path = os.path.join(tempfile.mkdtemp(), "value")

    def push(self, value):
        with open(self._path, "wb") as file:
            self._write(value, file)

    def pull(self, _handle):
        with open(self._path, "rb") as file:
            return self._read(file)

    def remove(self, _handle):
        os.remove(self._path)


def _library_calls(value):
    library = type(value).__module__.partition(".")[0]
    if library in ("pandas", "pyarrow"):
        import pyarrow
        from pyarrow import parquet

        if library == "pyarrow":
            return parquet.write_table, parquet.read_table
        return (
            lambda frame, file: parquet.write_table(pyarrow.Table.from_pandas(frame), file),
            lambda file: parquet.read_table(file).to_pandas(),
        )
    if library == "polars":
        import polars

        return lambda frame, file: frame.write_parquet(file, compression="snappy"), polars.read_parquet
    if library == "numpy":
        import numpy

        return lambda array, file: numpy.save(file, array), numpy.load
    if isinstance(value, bytes):
        return lambda data, file: file.write(data), io.BufferedReader.read
    import msgspec

    from airflow.providers.common.io_xcom.exact.collector import collector_paused

    def read(file):
        with collector_paused():
            return msgspec.json.decode(file.read())

    return lambda data, file: file.write(msgspec.json.encode(data)), read


class Dagster:
    """The Polars IO manager (Parquet) for a Polars frame, and else the file-system one (pickle)."""

    def __init__(self, value):
        import dagster
        import polars
        from dagster_polars import PolarsParquetIOManager

        logging.disable(logging.INFO)
        self._folder = tempfile.mkdtemp()
        if isinstance(value, polars.DataFrame):

            class ForPolars2(PolarsParquetIOManager):
                def scan_df_from_path(self, path, context, partition_key=None):
                    # The manager's own call passes an argument that Polars 2 removed.
                    return polars.scan_parquet(str(path))

            self._manager = ForPolars2(base_dir=self._folder)
            self._manager.setup_for_execution(dagster.build_init_resource_context())
            kind = dagster.PythonObjectDagsterType(polars.DataFrame)
        else:
            manager = dagster.FilesystemIOManager(base_dir=self._folder)
            self._manager = manager.create_io_manager(dagster.build_init_resource_context())
            kind = dagster.PythonObjectDagsterType(object)
        key = dagster.AssetKey("value")
        self._output = lambda: dagster.build_output_context(asset_key=key, dagster_type=kind)
        self._input = dagster.build_input_context(asset_key=key, dagster_type=kind, upstream_output=self._output())
        self._context = self._output()

    def push(self, value):
        self._manager.handle_output(self._context, value)

    def pull(self, _handle):
        return self._manager.load_input(self._input)

    def remove(self, _handle):
        self._context = self._output()
        for name in os.listdir(self._folder):
            os.remove(os.path.join(self._folder, name))


class Metaflow:
    """Its local datastore: pickle, SHA-1 and gzip."""

    def __init__(self, _value):
        self._folder, self._numbers = tempfile.mkdtemp(), itertools.count()

    def push(self, value):
        from metaflow.datastore import FlowDataStore
        from metaflow.plugins.datastores.local_storage import LocalStorage

        # A flow of its own each time, or it would find the content already stored.
        flow = FlowDataStore(f"flow{next(self._numbers)}", None, storage_impl=LocalStorage, ds_root=self._folder)
        task = flow.get_task_datastore("run", "step", "task", attempt=0, mode="w")
        task.save_artifacts([("value", value)])
        return task

    def pull(self, task):
        return dict(task.load_artifacts(["value"]))["value"]

    def remove(self, _task):
        shutil.rmtree(self._folder)


PEERS = {"bare": Bare, "Dagster": Dagster, "Metaflow": Metaflow}
