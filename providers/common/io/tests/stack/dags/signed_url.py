"""Tasks that are careless with a signed URL."""

import logging

from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG, task

from support.outcomes import record

URL = "{{ macros.common_io.xcom_url(ti, 'produce', expires=600, materialize=True) }}"

with DAG("signed_url"):

    @task
    def produce():
        return [{"n": 1}]

    @task
    def python(url):
        record("url python", url)
        print("printed", url)
        logging.getLogger(__name__).warning("logged %s", url)

    @task
    def failing(url):
        record("url failing", url)
        raise ConnectionError(f"could not get {url}")

    command = BashOperator(
        task_id="command",
        bash_command=f"""url='{URL}'; echo "echoed $url"; echo "'$url'" > "$OUTCOMES/url command" """,
        do_xcom_push=False,
    )
    variable = BashOperator(
        task_id="variable",
        bash_command="""set -x; echo "echoed $URL"; echo "'$URL'" > "$OUTCOMES/url variable" """,
        env={"URL": URL},
        append_env=True,
        do_xcom_push=False,
    )
    produce() >> [python(URL), failing(URL), command, variable]
