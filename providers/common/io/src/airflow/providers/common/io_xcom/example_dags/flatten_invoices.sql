-- Name the columns, or DuckDB guesses their types from a sample and can round what comes later.
SELECT * FROM read_json(
    '{{ macros.common_io.xcom_path(ti, "extract_invoices") }}',
    format = 'array',
    columns = {id: 'BIGINT', customer: 'STRUCT(name VARCHAR, country VARCHAR)', total: 'DOUBLE'}
)
