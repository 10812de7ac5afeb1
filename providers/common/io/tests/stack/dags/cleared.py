"""Extracts whose rows say which try fetched them. One fails part-way on its first try."""

from airflow.sdk import DAG, task

from airflow.providers.common.io_xcom import resumable


@task
def extract(fails_at_first, ti=None):
    def fetch(cursor):
        page = cursor or 0
        if page == 2 and fails_at_first and ti.try_number == 1:
            raise ConnectionError("the API went away")
        return [{"page": page, "try": ti.try_number}], page + 1 if page < 2 else None

    return resumable(fetch)


with DAG("cleared"):
    extract.override(task_id="finished")(fails_at_first=False)
    extract.override(task_id="unfinished")(fails_at_first=True)
