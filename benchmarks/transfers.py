"""A table out of PostgreSQL, back into it, and into a frame."""

import json
import tempfile
from functools import partial

from benchmarks import contenders, data
from benchmarks.measure import in_fresh_process, once
from benchmarks.report import ratio, table

_COLUMNS = "id bigint, customer text, total numeric(12, 2), weight float8, paid bool, placed timestamptz, note text"
_ORDERS = """
    CREATE UNLOGGED TABLE orders_{count} AS
    SELECT n::bigint AS id, 'Customer ' || n * 7919::bigint % 9973 AS customer,
        (random() * 999)::numeric(12, 2) AS total, round(random() * 1e5) / 1e3 AS weight, n % 7 > 0 AS paid,
        timestamptz '2026-01-01' + n * interval '1.001 seconds' AS placed,
        CASE WHEN n % 3 = 0 THEN 'paid late, "twice"' END AS note
    FROM generate_series(1, {count}) AS n
"""
_HEADER = ["Rows", "How", "Wall ms", "CPU ms", "Peak MB", "Wall", "CPU"]


def _hook():
    from airflow.providers.postgres.hooks.postgres import PostgresHook

    return PostgresHook("shop")


def _url():
    return "postgresql://" + _hook().get_uri().partition("://")[2]


def _run(sql):
    return _hook().run(sql, autocommit=True)


def _fetch_stock(sql):
    from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator

    return contenders.stock().push(SQLExecuteQueryOperator(task_id="task", conn_id="shop", sql=sql).execute({}))


def _database():
    from support.databases import Database

    return Database("shop", lambda *_: None)


def _fetch_adbc(sql):
    from adbc_driver_postgresql import dbapi
    from pyarrow import parquet

    with dbapi.connect(_url()) as connection, connection.cursor() as cursor, tempfile.TemporaryFile() as file:
        cursor.execute(sql)
        batches = cursor.fetch_record_batch()
        with parquet.ParquetWriter(file, batches.schema) as writer:
            for batch in batches:
                writer.write_batch(batch)


def _fetch_connectorx(sql):
    import connectorx
    from pyarrow import parquet

    with tempfile.TemporaryFile() as file:
        parquet.write_table(connectorx.read_sql(_url(), sql, return_type="arrow"), file)


def _fetch_handler(sql):
    return _database().handle(sql)


def _fetch_ours(sql):
    return _database().fetch(sql)


def _load_stock(row):
    _hook().insert_rows("copies", contenders.stock().pull(row))


def _load_adbc(row):
    from adbc_driver_postgresql import dbapi
    from pyarrow import parquet

    with dbapi.connect(_url()) as connection, connection.cursor() as cursor:
        cursor.adbc_ingest("copies", parquet.read_table(row["__data__"]["path"].removeprefix("file://")), "append")
        connection.commit()


def _load_ours(row):
    _database().load("copies", row)


def _copy_generic(sql):
    from airflow.providers.common.sql.operators.generic_transfer import GenericTransfer

    connections = {"source_conn_id": "shop", "destination_conn_id": "shop"}
    GenericTransfer(task_id="task", sql=sql, destination_table="copies", **connections).execute({})


def _copy_ours(sql):
    _load_ours(_fetch_ours(sql))


def _measured(way, warm_up, argument, loaded_rows=None):
    """A few rows come first, so that imports are not counted. The server's time shows only as wall time."""
    way(warm_up)
    if loaded_rows:
        _run("TRUNCATE copies")
    cost, result = once(lambda: way(argument))
    if loaded_rows and _hook().get_first("SELECT count(*) FROM copies")[0] != loaded_rows:
        raise AssertionError(f"{way.__name__} did not load {loaded_rows} rows")
    return cost, result


def _lines(count, costs):
    first = next(iter(costs.values()))
    gains = {how: [ratio(first.wall, cost.wall), ratio(first.cpu, cost.cpu)] for how, cost in costs.items()}
    return [[count, how, cost.wall * 1000, cost.cpu * 1000, cost.megabytes, *gains[how]] for how, cost in costs.items()]


def _with_postgres(places):
    from support.databases import running_postgres
    from support.processes import LOOPBACK

    port = places.enter_context(running_postgres()).port
    shop = {"conn_type": "postgres", "host": LOOPBACK, "port": port, "login": "airflow", "schema": "postgres"}
    return places.env() | {"AIRFLOW_CONN_SHOP": json.dumps(shop)}


def _few_rows():
    return {way: way("TABLE orders_10") for way in (_fetch_stock, _fetch_ours)}


def databases(places, options):
    env, count = _with_postgres(places), 200_000 // options.shrink
    tables = [_ORDERS.format(count=rows) for rows in (10, count)]
    in_fresh_process(env, _run, [*tables, f"CREATE TABLE copies ({_COLUMNS})"])
    queries, few = ("SELECT * FROM orders_10", f"SELECT * FROM orders_{count}"), in_fresh_process(env, _few_rows)
    ways = {
        "stock operator + stock push": _fetch_stock,
        "ADBC to Parquet": _fetch_adbc,
        "ConnectorX to Parquet": _fetch_connectorx,
        "fetch_table": _fetch_handler,
        "SqlToXComOperator": _fetch_ours,
    }
    costs, rows = {}, {}
    for how, way in ways.items():
        costs[how], rows[way] = in_fresh_process(env, _measured, way, *queries)
    table("Out of PostgreSQL", _HEADER, _lines(count, costs))

    ways = {
        "stock pull + insert_rows": (_load_stock, _fetch_stock),
        "ADBC from Parquet": (_load_adbc, _fetch_ours),
        "XComToSqlOperator": (_load_ours, _fetch_ours),
    }
    costs = {
        how: in_fresh_process(env, _measured, way, few[out], rows[out], count)[0] for how, (way, out) in ways.items()
    }
    table("Into PostgreSQL", _HEADER, _lines(count, costs))

    ways = {"GenericTransfer": _copy_generic, "both operators": _copy_ours}
    costs = {how: in_fresh_process(env, _measured, way, *queries, count)[0] for how, way in ways.items()}
    table("From table to table", _HEADER, _lines(count, costs))


def long_transfer(places, options):
    env, count = _with_postgres(places), 10_000_000 // options.shrink
    tables = [_ORDERS.format(count=rows) for rows in (10, count)]
    in_fresh_process(env, _run, [*tables, f"CREATE UNLOGGED TABLE copies ({_COLUMNS})"])
    out, row = in_fresh_process(env, _measured, _fetch_ours, "TABLE orders_10", f"TABLE orders_{count}")
    few = in_fresh_process(env, _fetch_ours, "TABLE orders_10")
    back, _ = in_fresh_process(env, _measured, _load_ours, few, row, count)
    costs = {"SqlToXComOperator": out, "XComToSqlOperator": back}
    table("A long transfer", _HEADER[:5], [line[:5] for line in _lines(count, costs)])


def _pushed(count):
    from support.tables import pushed_as

    records = list(data.nested_records(count))
    return {"stock": contenders.stock().push(records)} | {
        name: pushed_as(records, name) for name in ("json", "parquet")
    }


def _frame_by_stock(row):
    import pandas

    return len(pandas.DataFrame(contenders.stock().pull(row)))


def _frame_by_us(kind, columns, row):
    from support.tables import frame

    return len(frame(row, kind=kind, columns=columns))


def frames(places, options):
    env, count = places.env(), 1_000_000 // options.shrink
    few, rows = in_fresh_process(env, _pushed, 10), in_fresh_process(env, _pushed, count)
    ways = {
        "stock pull + pandas.DataFrame": (_frame_by_stock, "stock"),
        "as_table, pandas, json": (partial(_frame_by_us, "pandas", None), "json"),
        "as_table, Polars, json": (partial(_frame_by_us, "polars", None), "json"),
        "as_table, pandas, parquet": (partial(_frame_by_us, "pandas", None), "parquet"),
        "as_table, pandas, parquet, 2 columns": (partial(_frame_by_us, "pandas", ["id", "total"]), "parquet"),
    }
    costs = {}
    for how, (way, stored) in ways.items():
        costs[how], length = in_fresh_process(env, _measured, way, few[stored], rows[stored])
        if length != count:
            raise AssertionError(f"{how} gave {length} rows of {count}")
    table("Into a frame", _HEADER, _lines(count, costs))
