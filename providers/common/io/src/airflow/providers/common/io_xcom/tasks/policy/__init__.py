"""The task policy: what Python tasks gain from the backend with no change to their Dag.

Airflow loads this module, through the ``airflow.policy`` entry point, while ``import airflow`` is still under
way. So it imports the rest on use.
"""

from __future__ import annotations

import logging
from typing import Any

from airflow.policies import hookimpl

_OPTION = "[xcom_files] task_policy"
_SPELLINGS = dict.fromkeys(("", "true", "t", "1", "yes", "on"), True) | dict.fromkeys(
    ("false", "f", "0", "no", "off"), False
)


@hookimpl
def dag_policy(dag: Any) -> None:
    """Mark the Python tasks, at one call for each Dag. All else waits until one of them runs."""
    from airflow.providers.common.io_xcom.compat import policy as internals

    tasks = [task for task in dag.tasks if internals.is_python_task(task)]
    if tasks and not why_inactive():
        for task in tasks:
            internals.when_about_to_run(task, _apply)


def why_inactive() -> str | None:
    """Return why the policy leaves tasks alone in this process, or None if it is active."""
    from airflow.providers.common.io_xcom import compat
    from airflow.providers.common.io_xcom.compat.policy import unrecognised_internals
    from airflow.providers.common.io_xcom.reference import OUR_BACKEND
    from airflow.providers.common.io_xcom.values.running import configured_backends

    if OUR_BACKEND not in (backends := configured_backends()):
        return f"the XCom backend is {backends[0]}"
    text = str(compat.conf().get("xcom_files", "task_policy", fallback=""))
    wanted = _SPELLINGS.get(text.strip().strip("\"'").lower())
    if wanted is None:
        reason = f"{_OPTION} is {text!r}, and must be True or False"
        logging.getLogger(__name__).warning("The task policy is off: %s.", reason)
        return reason
    if not wanted:
        return f"{_OPTION} is False"
    if missing := unrecognised_internals():
        return f"it does not know this Airflow ({', '.join(missing)}). Upgrade airflow-provider-xcom-files"
    return None


def _apply(task: Any) -> None:
    from airflow.providers.common.io_xcom.compat.policy import is_python_task

    # The user's own policies have run since, and may have changed the class.
    if is_python_task(task):
        from airflow.providers.common.io_xcom.tasks.policy import arguments, results

        arguments.watch(task, then=results.watch)
