"""Operators that make a table XCom of a query's result, and load one into a database."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from airflow.exceptions import AirflowOptionalProviderFeatureException
from airflow.sdk.definitions.xcom_arg import XComArg

from airflow.providers.common.io_xcom.handoff.table_arg import RowsArg
from airflow.providers.common.io_xcom.tables.databases.fetching import fetch_table

try:
    from airflow.providers.common.sql.operators.sql import BaseSQLOperator, SQLExecuteQueryOperator
except ImportError as error:
    raise AirflowOptionalProviderFeatureException(
        "The transfer operators need: pip install 'airflow-provider-xcom-files[sql]'"
    ) from error

_IF_EXISTS = ("append", "replace")


class SqlToXComOperator(SQLExecuteQueryOperator):
    """Push the result of the last statement as Parquet, with its names and types. PostgreSQL's is streamed."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if kwargs.get("handler") not in (None, fetch_table) or kwargs.get("output_processor") or not self.return_last:
            raise TypeError(
                "SqlToXComOperator pushes the last statement's table, so it takes no handler, output_processor or"
                " return_last=False. Use SQLExecuteQueryOperator."
            )

    def execute(self, context: Any) -> Any:
        if not self.do_xcom_push:
            return super().execute(context)  # type: ignore[no-untyped-call]
        from airflow.providers.common.io_xcom.tables.databases.querying import query

        self.log.info("Executing: %s", self.sql)
        hook = self.get_db_hook()
        if not isinstance(self.sql, str):
            statements = list(self.sql)
        else:
            statements = hook.split_sql_string(self.sql, hook.strip_semicolon) if self.split_statements else [self.sql]
        return query(hook, statements, self.parameters, autocommit=self.autocommit)


class XComToSqlOperator(BaseSQLOperator):
    """Load the rows of every index of ``source`` into ``table``, in one transaction, and push their number."""

    template_fields: Sequence[str] = ("source", "table", "if_exists", *BaseSQLOperator.template_fields)

    def __init__(
        self,
        *,
        source: Any,
        table: str,
        if_exists: str = "append",
        columns: Sequence[str] | None = None,
        index_column: str | None = None,
        skip_missing: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        # As a template field it sets the dependency.
        self.source: Any = RowsArg(_output(source), columns, index_column, skip_missing)
        self.table, self.if_exists = table, if_exists
        if isinstance(if_exists, str) and "{" not in if_exists:
            _is_replacing(if_exists)

    @classmethod
    def partial(cls, **kwargs: Any) -> Any:
        """A mapped task is built only when it runs, so Airflow must see the dependency in these arguments."""
        return super().partial(**kwargs | {"source": _output(kwargs.get("source"))})

    def execute(self, context: Any) -> int:
        from airflow.providers.common.io_xcom.tables.databases.loading import load

        return load(self.source.view, self.get_db_hook(), self.table, replace=_is_replacing(self.if_exists))


def _output(source: Any) -> XComArg:
    if not isinstance(output := source if isinstance(source, XComArg) else getattr(source, "output", None), XComArg):
        raise TypeError(
            f"source takes a task or its output, and got a {type(source).__name__}. It loads all indexes of a mapped"
            " task, so give it to partial(), and not to expand()."
        )
    return output


def _is_replacing(if_exists: str) -> bool:
    if (choice := str(if_exists).strip().lower()) not in _IF_EXISTS:
        raise ValueError(f"if_exists is {if_exists!r}. Choose 'append' or 'replace'.")
    return choice == "replace"
