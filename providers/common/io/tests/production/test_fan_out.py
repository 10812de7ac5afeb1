from decimal import Decimal

import pytest

from support.production import WORKERS

pytestmark = pytest.mark.production


def test_two_hundred_values_from_two_workers_are_reduced_in_duckdb(stack, pulled, keys_of):
    run = stack.run("fan_out", timeout=1800)
    counts = {n: (0, 1, 100, 1000)[n % 4] for n in range(200)}
    expected = [(n, Decimal("0.01") * rows, rows * (0.5 if n == 199 else 1)) for n, rows in counts.items() if rows]
    assert pulled("fan_out", run, "reduce") == expected
    assert sum("/shard/" in key for key in keys_of("fan_out", run)) == 100
    assert {ti["hostname"] for ti in stack.task_instances("fan_out", run)} == set(WORKERS)
