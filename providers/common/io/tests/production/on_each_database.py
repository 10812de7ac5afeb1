"""Small values, pushed, passed on and read, under ``dags test``."""

import duckdb
from airflow.sdk import DAG, task
from airflow.sdk.bases.xcom import BaseXCom

from airflow.providers.common.io_xcom.compat import RawRows
from production.awkward import FLOATS, READABLE, VALUES
from support.outcomes import record

EVERY = VALUES | READABLE | FLOATS

with DAG("on_each_database"):

    @task
    def push(ti=None):
        for key, value in EVERY.items():
            ti.xcom_push(key, value)
        return [{"email": "a@example.org", "name": "Ada"}]

    @task
    def pass_on(people, ti=None):
        for key in EVERY:
            ti.xcom_push(key, ti.xcom_pull("push", key=key))
        return people

    @task
    def read(ti=None, macros=None):
        def row(key):
            return RawRows.get_one(key=key, dag_id=ti.dag_id, task_id="pass_on", run_id=ti.run_id)

        with duckdb.connect(config={"autoinstall_known_extensions": False}) as duck:
            duck.execute("CREATE TABLE people (email VARCHAR, name VARCHAR)")
            duck.execute(f"INSERT INTO people SELECT * FROM {macros.common_io.xcom_table(ti, 'pass_on')}")
            inserted = duck.execute("FROM people").fetchall()
        plain = [key for key, value in (READABLE | FLOATS).items() if row(key) == BaseXCom.serialize_value(value)]
        values = {key: repr(ti.xcom_pull("pass_on", key=key)) for key in EVERY}
        record("seen", {"values": values, "as Airflow stores": plain, "inserted": inserted, "row": row("return_value")})

    pass_on(push()) >> read()
