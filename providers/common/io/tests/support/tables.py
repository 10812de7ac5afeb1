"""The table view of given values, as a task would get it."""

from airflow.providers.common.io_xcom.reference import XComId
from airflow.providers.common.io_xcom.tables.arrow.frames import frame_of
from airflow.providers.common.io_xcom.tables.view import view_of
from airflow.providers.common.io_xcom.tasks.storing import store_as
from support.backend import IDS, in_task, push


def pushed_as(value, format):
    with in_task():
        return push(store_as(value, format))


def view(*rows, **options):
    return view_of([(XComId(**IDS, map_index=index), row) for index, row in enumerate(rows)], **options)


def frame(*rows, kind="arrow", **options):
    return frame_of(view(*rows, **options), kind)
