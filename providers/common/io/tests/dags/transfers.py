"""``as_table`` and the transfers among mapped tasks. The threshold is 1000 bytes."""

from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator
from airflow.sdk import DAG, task

from airflow.providers.common.io_xcom import as_table, fetch_table
from airflow.providers.common.io_xcom.transfers import XComToSqlOperator
from support.outcomes import record


@task
def page(count):
    return None if count is None else [{"name": "secret" + "cell" * (count > 2), "id": n} for n in range(count)]


def count_by_page():
    sql = "SELECT page, count(*) AS count FROM one GROUP BY 1 ORDER BY 1"
    options = {"task_id": "counts", "conn_id": "shop", "handler": fetch_table}
    # The SQL provider has this decorator since 1.32.
    return task.sql(**options)(lambda: sql)() if hasattr(task, "sql") else SQLExecuteQueryOperator(sql=sql, **options)


@task
def look(everything, counts):
    record("everything", (list(everything.columns), everything.groupby("page").size().to_dict()))
    record("counts", counts.to_pylist())


@task
def look_at_each(one):
    record(f"page of {len(one)}", one.columns)


with DAG("transfers"):
    pages, with_gap = page.expand(count=[2, 300]), page.expand(count=[0, None, 1])
    loads = XComToSqlOperator.partial(task_id="load", source=pages, conn_id="shop", index_column="page").expand(
        table=["one", "two"]
    )
    counts = count_by_page()
    loads >> counts
    look(as_table(pages, "pandas", index_column="page"), as_table(counts, "arrow"))
    look_at_each.expand(one=as_table(pages, "polars", ["id"]))
    tuples = SQLExecuteQueryOperator(task_id="tuples", conn_id="shop", sql="SELECT 7, 'seven'")
    XComToSqlOperator(task_id="named", source=tuples, conn_id="shop", table="more", columns=["id", "name"])
    XComToSqlOperator(task_id="gap", source=with_gap, conn_id="shop", table="more", skip_missing=True)
