"""The plugins. Of two with one name Airflow drops the later, and the stock provider may take ``common_io``."""

from __future__ import annotations

import logging
import sys
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any

from airflow.providers.common.io_xcom import compat
from airflow.providers.common.io_xcom.handoff.macros import MACROS

if TYPE_CHECKING:
    from airflow.plugins_manager import AirflowPlugin
else:
    AirflowPlugin = compat.plugins_manager().AirflowPlugin

_MACRO_PLUGIN = "common_io"
_UI_NAME = "XCom Files"
_UI_ROUTE = "xcom-files"


class XComFilesPlugin(AirflowPlugin):
    """Has a name of its own, so it always loads."""

    name = "xcom_files"

    @cached_property
    def fastapi_apps(self) -> list[Any]:  # type: ignore[override]
        """Built on first use: every task loads this plugin, and only the API server needs the app."""
        try:
            from airflow.providers.common.io_xcom.ui.app import create_app

            return [{"name": _UI_NAME, "url_prefix": f"/{_UI_ROUTE}", "app": create_app()}]
        except Exception:
            # Airflow skips a plugin that fails on import. Failing this late would stop the API server.
            logging.getLogger(__name__).exception("The %s tab could not be loaded", _UI_NAME)
            return []

    @cached_property
    def external_views(self) -> list[Any]:  # type: ignore[override]
        # A relative link follows any prefix in [api] base_url. Airflow 3.1 fills in the ids without quoting
        # them, so the run id, which can hold nearly anything, comes last.
        href = _UI_ROUTE + "/?{DAG_ID}/{TASK_ID}/{MAP_INDEX}/{RUN_ID}"
        tab = {"name": _UI_NAME, "destination": "task_instance", "url_route": _UI_ROUTE, "href": href}
        return [tab] if self.fastapi_apps else []

    @classmethod
    def on_load(cls, *_args: Any, **_kwargs: Any) -> None:
        ours = {macro.__name__ for macro in MACROS}
        for rival in _rivals():
            rival.macros = [*(macro for macro in rival.macros if macro.__name__ not in ours), *MACROS]


class _CommonIOPlugin(AirflowPlugin):
    name = _MACRO_PLUGIN
    macros = list(MACROS)  # noqa: RUF012


def __getattr__(name: str) -> Any:
    """Give the second entry point our ``common_io`` plugin, or None if there is another to join."""
    if name != "CommonIOPlugin":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return None if _rivals() else _CommonIOPlugin


def _rivals() -> list[Any]:
    """Return the other plugin classes named ``common_io``, wherever they come in the order of loading."""
    for entry_point in compat.plugin_entry_points():
        if entry_point.module != __name__:
            # Airflow reports a plugin that fails to load.
            with suppress(Exception):
                entry_point.load()
    modules = (sys.modules.get(name) for name in ("airflow.plugins_manager", "airflow.sdk.plugins_manager"))
    waiting, found = [module.AirflowPlugin for module in modules if module], []
    while waiting:
        plugin = waiting.pop()
        waiting += plugin.__subclasses__()
        if plugin.name == _MACRO_PLUGIN and plugin is not _CommonIOPlugin:
            found.append(plugin)
    return found
