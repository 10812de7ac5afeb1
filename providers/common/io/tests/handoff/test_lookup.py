import pytest


@pytest.fixture(scope="module")
def seen(dag_runs):
    return dag_runs.home().run("lookups").outcomes


@pytest.mark.parametrize(
    ("task_id", "expected"),
    [("single", [7]), ("mapped", [1, 2]), ("lone", [3]), ("nothing", []), ("region.produce", [10, 20])],
)
def test_paths_are_always_a_list_in_index_order(seen, task_id, expected):
    assert seen[f"paths {task_id}"] == seen[f"get_paths {task_id}"] == expected


def test_no_index_is_dropped_silently(seen):
    assert seen["get_paths uneven"] == [1, None, None]
    assert seen["get_paths gaps"] == [None, 4, None]
    assert seen["paths uneven"].startswith("ValueError: XCom 'return_value' of task 'uneven'[1]")
    assert seen["paths gaps"].startswith("LookupError")
    assert "0 (success), 2 (skipped)" in seen["paths gaps"]


def test_table_covers_all_indexes(seen):
    assert [seen[f"table {name}"] for name in ("uneven", "gaps", "nothing")] == [200.5, 800, None]


def test_prior_dates_include_this_run_and_a_first_run_sees_no_rows(seen):
    assert [seen["table prior"], seen["table first run"]] == [600, None]


def test_mapped_group_finds_the_sibling_and_an_unmapped_producer(seen):
    assert [seen["sibling 0"], seen["sibling 1"], seen["one index"]] == [[10, 7, 10], [20, 7, 20], 2]


@pytest.mark.parametrize(
    ("name", "kind", "hint"),
    [
        ("path mapped", "ValueError", "Use xcom_paths or xcom_table"),
        ("path lone", "ValueError", "is mapped"),
        ("path singel", "LookupError", "Did you mean 'single'?"),
        ("path orders", "LookupError", "full id: 'eu.orders'"),
        ("other dag", "LookupError", "Dag 'elsewhere'"),
        ("no earlier run", "LookupError", "skip_missing=True"),
        ("url", "ValueError", "has no signed URL"),
    ],
)
def test_each_mistake_has_its_own_message(seen, name, kind, hint):
    assert seen[name].startswith(kind)
    assert hint in seen[name]


def test_as_path_works_in_partial_expand_and_classic_fields(seen):
    assert [seen["each 0"], seen["each 1"]] == [[1, 7], [2, 7]]
    assert seen["classic"] == ['[{"n":1},', '[{"n":0.5', "[]", '[{"n":7},']
