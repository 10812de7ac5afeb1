from decimal import Decimal

import pytest

from support import stack_dags

pytestmark = pytest.mark.production

RECIPES = {"with_polars": 499_500, "with_pandas": 499_500, "with_bash": "1000"}
INVOICES = [(n, {"name": f"Customer {n % 40}", "country": ("DE", "FR", "JP")[n % 3]}, n * 1.25) for n in range(1, 1001)]
RESULTS = {
    "example_transfers": {"load": 2, "report": "c0 spent the most: 25050.00"},
    "example_recipes": RECIPES,
    "example_resumable": {"count": [(1000,)]},
    "example_spark": {"total": dict.fromkeys(["json", "jsonl", "parquet"], Decimal("100.00"))},
    "example_xcom_path": {"flatten_invoices": INVOICES},
    "example_xcom_table": {"totals": [("c0", Decimal("1000.10")), ("c1", Decimal("1000.10"))]},
    "recipes_on_s3": RECIPES,
}
EXAMPLES = [file.stem for file in stack_dags.examples() if file.suffix == ".py"]


@pytest.mark.parametrize("dag_id", [*EXAMPLES, "recipes_on_s3"])
def test_dag_gives_its_result(stack, pulled, dag_id):
    run = stack.run(dag_id, timeout=400)
    assert {task: pulled(dag_id, run, task) for task in RESULTS[dag_id]} == RESULTS[dag_id]
