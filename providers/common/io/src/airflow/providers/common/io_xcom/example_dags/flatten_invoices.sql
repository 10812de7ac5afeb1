SELECT * FROM read_json('{{ macros.common_io.xcom_path(ti, "extract_invoices") }}', format = 'array')
