import pytest

from airflow.providers.common.io_xcom.errors import UnstorableValueError
from support.backend import facts, pull, push


def test_relation_comes_back_as_a_reader(folder, duck):
    row = push(duck.sql("SELECT range AS n, range::VARCHAR AS text FROM range(3000000)"))
    assert pull(row).read_all()["n"].to_numpy().tolist() == list(range(3_000_000))
    assert duck.sql(f"SELECT count(*) FROM '{facts(row)['path']}'").fetchall()[0] == (facts(row)["rows"],)


def test_every_type_of_duckdb_casts_back_to_the_same_value(folder, duck):
    duck.execute("CREATE TABLE every AS SELECT * REPLACE (hugeint // 10 AS hugeint) FROM test_all_types()")
    original = duck.sql("FROM every")
    pulled = duck.from_arrow(pull(push(original)).read_all())
    assert pulled.columns == original.columns
    for position, (name, kind) in enumerate(zip(original.columns, original.types, strict=True), 1):
        if kind.id != "tuple":
            as_text = f"#{position}::VARCHAR" if str(kind) == "STRUCT" else f"#{position}::{kind}::VARCHAR"
            assert (name, pulled.project(as_text).fetchall()) == (name, original.project(as_text).fetchall())


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        (f"{2**128 - 1}::UHUGEINT", str(2**128 - 1)),
        ("'01:02:03+05:30'::TIMETZ", "01:02:03+05:30"),
        ("""[{'a"b': '01:00:00+02'::TIMETZ, 'n': 1}]""", [{'a"b': "01:00:00+02", "n": 1}]),
        ("MAP {'k': array_value('101'::BIT)}", [("k", ["101"])]),
        ("union_value(big := 7::UHUGEINT)", "7"),
        ("INTERVAL '1 month 2 days 3 seconds'", (1, 2, 3 * 10**9)),
    ],
)
def test_type_that_arrow_or_parquet_lacks_keeps_its_value(folder, duck, expression, expected):
    table = pull(push(duck.sql(f"SELECT 1 AS a, {expression} AS a, 2 AS b"))).read_all()
    assert table.column_names == ["a", "a", "b"]
    assert [column[0].as_py() for column in table.columns] == [1, expected, 2]


def test_hugeint_of_39_digits_is_refused(folder, duck):
    with pytest.raises(UnstorableValueError, match="column 'big'.*VARCHAR"):
        push(duck.sql(f"SELECT [{10**38}::HUGEINT] AS big"))
    assert folder.files() == []
