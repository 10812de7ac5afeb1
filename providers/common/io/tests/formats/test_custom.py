"""Users' own formats, and the two that come as recipes."""

import io
from fractions import Fraction

import numpy
import pytest
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from airflow.providers.common.io_xcom import Format
from airflow.providers.common.io_xcom.errors import SettingError, UnstorableValueError, XComFileError
from support.backend import facts, pull, push

RECIPES = "airflow.providers.common.io_xcom.formats.recipes"
FRACTION = Format(
    accepts=Fraction,
    extension=" FRAC",
    write=lambda value, file: file.write(str(value).encode()),
    read=lambda file: Fraction(file.read().decode()),
)
SAME_EXTENSION = Format(accepts=complex, extension=".frac", write=print, read=print)
ODD_EXTENSION = Format(accepts=complex, extension="../x", write=print, read=print)


def test_own_type_gets_a_verified_file_alone_and_nested(store):
    store.configure(formats=f"{__name__}.FRACTION", threshold=-1)
    row = push(Fraction(1, 3))
    assert facts(row)["path"].endswith(".frac")
    assert (store.read(facts(row)["path"]), pull(row)) == (b"1/3", Fraction(1, 3))
    assert pull(push({"shares": [Fraction(1, 2), None]})) == {"shares": [Fraction(1, 2), None]}
    store.write(facts(row)["path"], b"2/3")
    with pytest.raises(XComFileError, match="checksum"):
        pull(row)


def test_pull_uses_only_the_formats_of_the_setting(folder):
    folder.configure(formats=f"{__name__}.FRACTION")
    row = push(Fraction(1, 3))
    assert __name__ not in str(row)
    folder.configure(formats="")
    with pytest.raises(SettingError, match=r"'.frac' files, and \[xcom_files\] formats names none"):
        pull(row)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("no.such.FORMAT", "cannot be imported"),
        (f"{__name__}.RECIPES", "instance of Format"),
        (f"{__name__}.FRACTION {__name__}.SAME_EXTENSION", "two formats for '.frac'"),
        (f"{__name__}.ODD_EXTENSION", "letters and digits"),
    ],
)
def test_bad_setting_names_its_cause(folder, setting, message):
    folder.configure(formats=setting)
    with pytest.raises(SettingError, match=message):
        push(Fraction(1, 3))


@pytest.fixture
def recipes(folder):
    folder.configure(formats=f'["{RECIPES}.SPARSE_MATRIX",\n {RECIPES}:SKLEARN_MODEL]')
    return folder


@pytest.mark.parametrize("cls", [sparse.csr_matrix, sparse.csc_array, sparse.coo_array])
def test_sparse_matrix_comes_back_from_a_plain_npz(recipes, cls):
    matrix = cls(numpy.float32([[0, 0.1], [2, 0]]))
    row = push(matrix)
    for found in (pull(row), sparse.load_npz(io.BytesIO(recipes.read(facts(row)["path"])))):
        assert (type(found), found.dtype, (found != matrix).nnz) == (cls, matrix.dtype, 0)


def test_model_predicts_the_same_after_a_pull(recipes):
    features = numpy.random.default_rng(0).random((50, 3))
    model = make_pipeline(StandardScaler(), RandomForestClassifier(3)).fit(features, features[:, 0] > 0.5)
    found = pull(push({"model": model, "score": 0.9}))["model"]
    numpy.testing.assert_array_equal(found.predict_proba(features), model.predict_proba(features))


@pytest.mark.parametrize(
    ("value", "message"), [(sparse.lil_array((1, 1)), "tocsr"), (FunctionTransformer(facts), "TRUSTED")]
)
def test_what_a_recipe_could_not_read_is_refused_at_the_push(recipes, value, message):
    with pytest.raises(UnstorableValueError, match=message):
        push(value)
    assert recipes.files() == []
