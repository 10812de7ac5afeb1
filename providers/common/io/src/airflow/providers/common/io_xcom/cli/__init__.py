"""``airflow xcom-files``. Every ``airflow`` command imports ``definition``, and the rest loads on use."""
