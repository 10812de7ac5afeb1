"""Hands pulled values to a task that runs in another interpreter, which may have no Airflow."""

from __future__ import annotations

import copyreg
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from operator import methodcaller
from typing import Any

from airflow.providers.common.io_xcom.reference import Reference

_REMEDY = (
    "If an argument could not be pickled, or loaded in the task's own interpreter, install its library there, or"
    " pass as_path(upstream) from airflow.providers.common.io_xcom and open that file in the task."
)


@contextmanager
def handing_over(files_read: list[Reference]) -> Iterator[None]:
    """Let record batch readers be pickled, and say what to do about an argument that does not arrive."""
    reader = getattr(sys.modules.get("pyarrow"), "RecordBatchReader", None)
    is_ours_to_teach = reader is not None and reader not in copyreg.dispatch_table
    if reader and is_ours_to_teach:
        copyreg.pickle(reader, _as_pickled_table)
    try:
        yield
    except Exception as error:
        if files_read and _may_be_about_arguments(error):
            error.add_note(_REMEDY)
        raise
    finally:
        if reader and is_ours_to_teach:
            del copyreg.dispatch_table[reader]


def _as_pickled_table(reader: Any) -> tuple[Any, ...]:
    return methodcaller("to_reader"), (reader.read_all(),)


def _may_be_about_arguments(error: Exception) -> bool:
    """Airflow reports what the function itself raises as an ``AirflowException``, with its message."""
    if isinstance(error, subprocess.CalledProcessError):
        return error.returncode == 1
    return "pickle" in f"{type(error).__name__} {error}".lower()
