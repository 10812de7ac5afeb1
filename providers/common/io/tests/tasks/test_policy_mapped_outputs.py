"""A mapped task's outputs, as the policy hands them to the task that collects them."""

import pickle
import threading
from contextlib import contextmanager

import pytest
from airflow.providers.standard.operators.python import PythonOperator
from airflow.sdk import DAG

from airflow import settings
from airflow.providers.common.io_xcom.errors import XComFileError
from airflow.providers.common.io_xcom.testing import local_run

PAGES = [[{"n": n, "text": "x" * (n % 2) * 200}] for n in range(70)]


@contextmanager
def collected(s3, pages, argument=lambda output: output):
    """Yield what the collecting function would be called with. Short pages stay in the database."""
    with DAG("local") as dag:
        mapped = PythonOperator.partial(task_id="pages", python_callable=list).expand(op_args=[[]])
        reduce = PythonOperator(task_id="reduce", python_callable=len, op_args=[argument(mapped.output)])
    settings.dag_policy(dag)
    with local_run(path=s3.base, threshold=100) as run:
        for index, page in enumerate(pages):
            run.push("pages", page, map_index=index)
        s3.server.reset()
        (task := reduce.prepare_for_execution()).render_template_fields(run.context)
        yield task.op_args[0]


def reads(s3):
    return sum(request.method == "GET" for request in s3.server.requests)


def test_every_way_through_gives_the_pages_in_order(s3):
    with collected(s3, PAGES) as pages:
        assert list(pages) == PAGES
        assert [pages[index] for index in (0, 1, 2, 3, 3, 9, -1, 0)] == [PAGES[n] for n in (0, 1, 2, 3, 3, 9, -1, 0)]
        assert (len(pages), pages[5:9], pages[-2:]) == (70, PAGES[5:9], PAGES[-2:])
        assert pickle.loads(pickle.dumps(pages)) == PAGES


def test_map_and_zip_read_each_file_once(s3):
    with collected(s3, PAGES[:8], lambda output: output.map(lambda page: page[0]["n"]).zip(output)) as pairs:
        assert list(pairs) == list(enumerate(PAGES[:8]))
        assert reads(s3) == 2 * 4


@pytest.mark.parametrize(("size", "count", "most"), [(200, 30, 17), (9 * 2**20, 4, 2)])
def test_only_so_much_is_loaded_ahead(s3, size, count, most):
    before = set(threading.enumerate())
    with collected(s3, [bytes(size)] * count) as pages:
        assert len(next(iter(pages))) == size
        for thread in set(threading.enumerate()) - before:
            if thread.name.startswith("xcom-ahead"):
                thread.join()
        assert 1 <= len({request.path for request in s3.server.requests}) <= most


def test_missing_file_raises_at_its_item(s3):
    with collected(s3, PAGES[:6]) as pages:
        s3.remove(next(url for url in s3.files() if b'"n":3' in s3.read(url)))
        seen = []
        with pytest.raises(XComFileError, match="task 'pages'"):
            seen.extend(iter(pages))
        assert seen == PAGES[:3]
