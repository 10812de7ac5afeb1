"""A task's arguments: the function gets each value, and the rendered fields get a summary of those from files."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from airflow.sdk import XComArg

from airflow.providers.common.io_xcom.compat import policy as internals
from airflow.providers.common.io_xcom.reference import Reference
from airflow.providers.common.io_xcom.tasks.policy.summary import summarise
from airflow.providers.common.io_xcom.values.watching import files_read

Place = tuple[Any, ...]
"""A template field's name, and then the keys and indexes that lead into it."""

_CONTAINERS = (list, tuple, dict)
_TABLE_LIBRARIES = ("pandas", "polars", "pyarrow")


def watch(task: Any, then: Callable[[Any, list[Reference]], None]) -> None:
    """Watch a task being rendered. ``then`` gets the operator that will run, and the files that were read for it."""
    arguments = _Arguments(then)
    if task.is_mapped:
        internals.around_expansion(task, lambda expand, context: arguments.expand(task, expand, context))
    else:
        arguments.watch_rendering(task)


class _Arguments:
    def __init__(self, then: Callable[[Any, list[Reference]], None]) -> None:
        self._then = then
        self._files: list[Reference] = []
        self._by_place: dict[Place, str] = {}
        self._by_template: dict[int, str] = {}

    def expand(self, mapped: Any, expand: Callable[[Any], Any], context: Any) -> Any:
        with files_read() as files:
            expansion = expand(context)
        self._files += files
        sources = internals.expanded_arguments(mapped, expansion) if files else {}
        unclaimed = [file for file in files if not any(_is_output(file, source) for source in sources.values())]
        for place, source in sources.items():
            own = [file for file in files if _is_output(file, source)]
            if own or (unclaimed and any(XComArg.iter_xcom_references(source))):
                self._by_place[place] = f"from {summarise(own or unclaimed)}"
        internals.around_unmapping(mapped, lambda unmap, kwargs: self.watch_rendering(unmap(kwargs)))
        return expansion

    def watch_rendering(self, task: Any) -> Any:
        def render_fields(render: Callable[..., None], *args: Any, **kwargs: Any) -> None:
            templates = {name: getattr(task, name, None) for name in task.template_fields}
            with internals.around_each_template(task, self._render):
                render(*args, **kwargs)
            if self._by_place or self._by_template:
                shown = {name: self._shown((name,), each, getattr(task, name)) for name, each in templates.items()}
                internals.show_in_rendered_fields(task, shown)
            self._then(task, self._files)

        internals.around_rendering(task, render_fields)
        return task

    def _render(self, render: Callable[..., Any], template: Any, *args: Any, **kwargs: Any) -> Any:
        if isinstance(template, _CONTAINERS):
            return render(template, *args, **kwargs)
        with files_read() as files:
            value = render(template, *args, **kwargs)
        if files:
            self._files += files
            self._by_template[id(template)] = ("" if isinstance(template, XComArg) else "from ") + summarise(files)
        elif isinstance(template, XComArg) and type(value).__module__.partition(".")[0] in _TABLE_LIBRARIES:
            self._by_template[id(template)] = f"<{type(value).__name__}, from rows in the database>"
        return internals.replace_lazy_sequences(value, _reading_ahead) if isinstance(template, XComArg) else value

    def _shown(self, place: Place, template: Any, value: Any) -> Any:
        if summary := self._by_place.get(place) or self._by_template.get(id(template)):
            return summary
        if not isinstance(template, _CONTAINERS) or template is value:
            return value
        if isinstance(template, dict):
            return {key: self._shown((*place, key), template[key], value[key]) for key in template}
        shown = [self._shown((*place, index), each, value[index]) for index, each in enumerate(template)]
        return tuple(shown) if isinstance(value, tuple) else shown


def _is_output(file: Reference, source: Any) -> bool:
    """Airflow resolves all that a task is expanded over in one step, so go by the XCom that a file names."""
    outputs = XComArg.iter_xcom_references(source)
    return any(file.xcom.startswith(f"XCom {key!r} of task {task.task_id!r}") for task, key in outputs)


def _reading_ahead() -> type:
    from airflow.providers.common.io_xcom.tasks.policy.mapped_outputs import LazyXComSequence

    return LazyXComSequence
