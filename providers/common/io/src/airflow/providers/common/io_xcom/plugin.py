"""The plugins: one for the tab, and one for the macros."""

from __future__ import annotations

import logging
from functools import cached_property
from typing import TYPE_CHECKING, Any

from airflow.providers.common.io_xcom.compat.plugins import plugin_base, plugin_classes
from airflow.providers.common.io_xcom.handoff.macros import MACROS

if TYPE_CHECKING:
    from airflow.plugins_manager import AirflowPlugin
else:
    AirflowPlugin = plugin_base()

_MACRO_PLUGIN = "common_io"
_UI_NAME = "XCom Files"
_UI_ROUTE = "xcom-files"


class XComFilesPlugin(AirflowPlugin):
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
        # A relative link follows any prefix in [api] base_url. The tab reads its task instance from the page's
        # address: a link that changed with it would add steps to the browser's history.
        href = _UI_ROUTE + "/"
        tab = {"name": _UI_NAME, "destination": "task_instance", "url_route": _UI_ROUTE, "href": href}
        return [tab] if self.fastapi_apps else []


class CommonIOPlugin(AirflowPlugin):
    """Provides ``macros.common_io``, a name that the stock provider may take too."""

    name = "xcom_files_macros"

    def on_load(self, *_args: Any, **_kwargs: Any) -> None:  # type: ignore[override]
        # Of two plugins with one name Airflow drops the later. By now it has accepted this one.
        self.name = _MACRO_PLUGIN

    @cached_property
    def macros(self) -> list[Any]:  # type: ignore[override]
        """Airflow reads this once all plugins are loaded, and keeps the macros of only the last with each name."""
        namesakes = [plugin for plugin in plugin_classes() if plugin.name == _MACRO_PLUGIN]
        theirs = [macro for plugin in namesakes for macro in plugin.macros]
        together = list({macro.__name__: macro for macro in (*theirs, *MACROS)}.values())
        for plugin in namesakes:
            plugin.macros = together
        return together
