"""Tables out of databases and into them, as Arrow record batches.

=================  ============================================================
``fetching``       ``fetch_table``: batches to one Parquet file
``cursors``        any cursor's rows as batches; ``widening``, for their types
``postgres_out``   PostgreSQL's rows as text; ``postgres_types``, to type it
``loading``        a table view into a table, in one transaction
``target``         a load's steps on any database; ``postgres_in``, ``duckdb_in``
                   and ``sqlite_in`` say what differs
=================  ============================================================
"""
