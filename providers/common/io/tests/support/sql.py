"""``xcom_table``'s SQL for given values or rows, as a task would render it."""

from types import SimpleNamespace

from airflow.providers.common.io_xcom.handoff.paths import copier
from airflow.providers.common.io_xcom.reference import XComId
from airflow.providers.common.io_xcom.tables.table import table_expression
from support.backend import IDS, push


def table(*values, **options):
    return of_rows(*map(push, values), **options)


def of_rows(*rows, **options):
    found = [(XComId(**IDS, map_index=index), row) for index, row in enumerate(rows)]
    return table_expression(found, **options, copy=copier(SimpleNamespace(**IDS, map_index=-1)))


def dicts(duck, sql, parameters=None):
    cursor = duck.execute(sql, parameters)
    return [dict(zip([column[0] for column in cursor.description], row, strict=True)) for row in cursor.fetchall()]


def types(duck, expression):
    relation = duck.sql(f"FROM {expression}")
    return dict(zip(relation.columns, map(str, relation.types), strict=True))
