"""A task that sums one column: by the file and DuckDB, or by the stock pull and Python."""

from benchmarks import contenders, data
from benchmarks.measure import in_fresh_process, least, once
from benchmarks.report import ratio, table


def _rows(count):
    from airflow.providers.common.io_xcom import store_as
    from support.backend import in_task

    records, ours = list(data.nested_records(count)), contenders.ours()
    with in_task():
        parquet = ours.push(store_as(records, "parquet"))
    return {"stock": contenders.stock().push(records), "json": ours.push(records), "parquet": parquet}


def _sum(way, row):
    """Start from an idle task, which has Airflow and its engine loaded."""
    import duckdb

    from airflow.providers.common.io_xcom.reference import XComId
    from airflow.providers.common.io_xcom.tables.table import table_expression

    backend, engine = contenders.stock(), duckdb.connect(config={"autoinstall_known_extensions": False})
    backend.pull([])

    def total():
        if way == "pull":
            return sum(record["total"] for record in backend.pull(row))
        if way == "xcom_path":
            source = f"read_json('{row['__data__']['path']}', format = 'array', columns = {{total: 'DOUBLE'}})"
        else:
            source = table_expression([(XComId(**contenders.IDS), row)])
        return engine.execute(f"SELECT sum(total) FROM {source}").fetchone()[0]

    return once(total)


def summing(places, options):
    env, lines = places.env(), []
    ways = [("pull", "stock"), ("xcom_path", "json"), ("xcom_table", "json"), ("xcom_table", "parquet")]
    for count in (100_000 // options.shrink, 1_000_000 // options.shrink):
        rows, stock = in_fresh_process(env, _rows, count), None
        for way, kind in ways:
            costs, totals = zip(*(in_fresh_process(env, _sum, way, rows[kind]) for _ in range(2)), strict=True)
            cost = least(costs)
            stock = stock or (cost, totals[0])
            if abs(totals[0] - stock[1]) > 1e-6 * stock[1]:
                raise AssertionError(f"{way} summed to {totals[0]}, and Python to {stock[1]}")
            label = "stock pull + Python" if way == "pull" else f"{way}, {kind}"
            gains = (
                ratio(stock[0].cpu, cost.cpu),
                ratio(stock[0].wall, cost.wall),
                ratio(stock[0].megabytes, cost.megabytes),
            )
            lines.append([count, label, cost.cpu * 1000, cost.megabytes, *gains])
    table("Summing one column", ["Records", "How", "CPU ms", "Peak MB", "CPU", "Wall", "Memory"], lines)
