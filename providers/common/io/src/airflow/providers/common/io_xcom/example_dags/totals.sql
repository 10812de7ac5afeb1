SELECT customer, count(*) AS orders, sum(cents * 0.01) AS total
FROM {{ macros.common_io.xcom_table(ti, "orders") }}
GROUP BY customer
ORDER BY customer
