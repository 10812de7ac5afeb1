import pytest

from support.backend import facts, pull

pytestmark = pytest.mark.stack

DAG = "example_xcom_path"


@pytest.fixture(scope="module")
def run(stack):
    return stack.run(DAG)


def test_sql_reads_the_file_on_s3(stack, run):
    rows = pull(stack.xcom(DAG, run, "flatten_invoices"))
    assert (len(rows), rows[0]) == (1000, (1, {"name": "Customer 1", "country": "FR"}, 1.25))


def test_rendered_sql_names_the_file_without_its_connection(stack, run, bucket):
    path = facts(stack.xcom(DAG, run, "extract_invoices"))["path"]
    assert path.startswith(f"s3://{bucket}/xcom/{DAG}/{run}/extract_invoices/")
    assert f"'{path}'" in stack.rendered_fields(DAG, run, "flatten_invoices")["sql"]
