"""Formats to name in ``[xcom_files] formats``, or to copy. Neither unpickles."""

from __future__ import annotations

import warnings
from importlib import import_module
from typing import Any, BinaryIO

from airflow.providers.common.io_xcom.errors import UnstorableValueError
from airflow.providers.common.io_xcom.formats.custom import Format


# [START sparse]
def write_sparse(matrix: Any, file: BinaryIO) -> None:
    if matrix.format in ("dok", "lil"):
        raise UnstorableValueError(f"value is a sparse matrix in {matrix.format} form. Push its tocsr().")
    import_module("scipy.sparse").save_npz(file, matrix, compressed=False)


def read_sparse(file: BinaryIO) -> Any:
    return import_module("scipy.sparse").load_npz(file)


SPARSE_MATRIX = Format(
    accepts=("scipy.sparse.sparray", "scipy.sparse.spmatrix"), extension=".npz", write=write_sparse, read=read_sparse
)
# [END sparse]


# [START model]
# What skops may build besides the types that it trusts itself.
TRUSTED = ["sklearn.tree._tree.Tree", "numpy.dtype"]


def _skops() -> Any:
    # Its import looks up names in every loaded module, and Airflow's warn of each.
    with warnings.catch_warnings(action="ignore"):
        return import_module("skops.io")


def write_model(model: Any, file: BinaryIO) -> None:
    skops = _skops()
    data = skops.dumps(model)
    # Fail here, and not in the task that pulls it.
    if untrusted := sorted(set(skops.get_untrusted_types(data=data)) - set(TRUSTED)):
        raise UnstorableValueError(f"value holds {', '.join(untrusted)}. Copy this format, and add them to TRUSTED.")
    file.write(data)


def read_model(file: BinaryIO) -> Any:
    return _skops().load(file, trusted=TRUSTED)


SKLEARN_MODEL = Format(accepts="sklearn.base.BaseEstimator", extension=".skops", write=write_model, read=read_model)
# [END model]
