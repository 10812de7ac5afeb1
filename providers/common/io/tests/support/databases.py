"""The transfers in this process, on a database that has an Airflow connection."""

import json
import signal
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator
from airflow.sdk import DAG

from airflow.providers.common.io_xcom import fetch_table
from airflow.providers.common.io_xcom.handoff.table_arg import Rows
from airflow.providers.common.io_xcom.transfers import SqlToXComOperator, XComToSqlOperator
from support.backend import in_task, push
from support.processes import free_port
from support.servers import Postgres
from support.tables import view


class Database:
    def __init__(self, conn_id, setenv, **connection):
        self.conn_id = conn_id
        setenv(f"AIRFLOW_CONN_{conn_id.upper()}", json.dumps(connection))

    def fetch(self, sql, **options):
        """Return the row that ``SqlToXComOperator`` pushes."""
        with in_task():
            return push(SqlToXComOperator(task_id="task", conn_id=self.conn_id, sql=sql, **options).execute({}))

    def handle(self, sql, **options):
        """Return the row that Airflow's own operator pushes with ``fetch_table``."""
        task = SQLExecuteQueryOperator(task_id="task", conn_id=self.conn_id, sql=sql, handler=fetch_table, **options)
        with in_task():
            return push(task.execute({}))

    def load(self, table, *rows, **options):
        return self.loader(table, *rows, **options).execute({})

    def loader(self, table, *rows, **options):
        with DAG("dag"):
            source = SqlToXComOperator(task_id="source", sql="")
            task = XComToSqlOperator(task_id="task", source=source, conn_id=self.conn_id, table=table, **options)
        task.source = Rows(view(*rows))
        return task

    def connect(self):
        return closing(SQLExecuteQueryOperator.get_hook(self.conn_id).get_conn())

    def run(self, *statements):
        """Return the rows of the last statement."""
        with self.connect() as connection:
            cursor = connection.cursor()
            for statement in statements:
                cursor.execute(statement)
            rows = cursor.fetchall() if cursor.description else None
            connection.commit()
        return rows


@contextmanager
def running_postgres():
    # PostgreSQL may run as another user, who cannot enter pytest's temporary folders.
    with tempfile.TemporaryDirectory(prefix="postgres-") as cluster, tempfile.TemporaryDirectory() as logs:
        server = Postgres(Path(cluster), Path(logs) / "postgres.log", free_port())
        server.start()
        try:
            server.wait_until(server.is_ready)
            yield server
        finally:
            server.stop(signal.SIGQUIT)
