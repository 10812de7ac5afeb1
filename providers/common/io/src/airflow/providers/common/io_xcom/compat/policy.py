"""Where the task policy meets Airflow's internals.

It changes single task objects, never a class or a module. Each change lasts for one call, so the task's
function, hooks and callbacks find the object as Airflow made it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

from airflow.providers.common.io_xcom.compat import AIRFLOW_VERSION, configured_backend

_OPERATOR_NAMES = (
    "prepare_for_execution",
    "_do_render_template_fields",
    "render_template",
    "execute_callable",
    "_cached_logger",
)
_MAPPED_NAMES = ("prepare_for_execution", "_expand_mapped_kwargs", "_get_specified_expand_input", "unmap")
_ABSENT: Any = object()

Around = Callable[..., Any]
"""Takes the method that it stands in for, and then that method's arguments."""


def is_python_task(task: Any) -> bool:
    """Tell whether its operator is one of the standard provider's own. Anyone else's subclass could do anything."""
    cls = getattr(task, "operator_class", type(task))
    return isinstance(cls, type) and _is_python_operator(cls)


@cache
def _is_python_operator(cls: type) -> bool:
    return cls.__module__.startswith("airflow.providers.standard.") and any(
        base.__name__ == "PythonOperator" for base in cls.__mro__
    )


@cache
def unrecognised_internals() -> tuple[str, ...]:
    """Name what the policy relies on and this Airflow lacks."""
    try:
        from airflow.providers.standard.operators.python import PythonOperator
        from airflow.sdk.definitions.mappedoperator import MappedOperator
        from airflow.sdk.execution_time import callback_runner, context, lazy_sequence
    except ImportError as error:
        return (str(error.name),)
    expected: list[tuple[Any, tuple[str, ...]]] = [
        (PythonOperator, _OPERATOR_NAMES),
        (MappedOperator, _MAPPED_NAMES),
        (lazy_sequence, ("LazyXComSequence", "_XComWrapper")),
        (getattr(lazy_sequence, "LazyXComSequence", lazy_sequence), ("_xcom_arg", "_ti")),
        (callback_runner, ("create_executable_runner",)),
        (context, ("context_get_outlet_events",)),
    ]
    missing = tuple(
        f"{owner.__name__}.{name}" for owner, names in expected for name in names if not hasattr(owner, name)
    )
    return missing if AIRFLOW_VERSION[0] == 3 else (f"Airflow {AIRFLOW_VERSION[0]}",)


class _Preparing:
    """Stands in for the first method that the task runner calls on a task, which nothing else calls."""

    def __init__(self, task: Any, then: Callable[[Any], None]) -> None:
        self._task, self._then = task, then

    def __call__(self) -> Any:
        prepared = type(self._task).prepare_for_execution(self._task)
        if prepared is not self._task:
            del vars(prepared)["prepare_for_execution"]
        self._then(prepared)
        return prepared

    def __deepcopy__(self, memo: dict[int, Any]) -> _Preparing:
        return _Preparing(memo.get(id(self._task), self._task), self._then)

    def __reduce__(self) -> tuple[Any, ...]:
        # A Dag may be pickled for an interpreter that lacks this package. There this is the plain method.
        return getattr, (self._task, "prepare_for_execution")


def when_about_to_run(task: Any, then: Callable[[Any], None]) -> None:
    """Call ``then`` with the object that the runner will render: a copy of the task, or a mapped task itself."""
    vars(task).setdefault("prepare_for_execution", _Preparing(task, then))


def _override(task: Any, name: str, value: Any) -> Callable[[], None]:
    """Set an attribute, and return what undoes that. Another policy may have set it too."""
    own = vars(task)
    before = own.get(name, _ABSENT)
    own[name] = value
    return partial(own.pop, name) if before is _ABSENT else partial(own.__setitem__, name, before)


def _around_next(task: Any, name: str, around: Around) -> None:
    method = getattr(task, name)

    def once(*args: Any, **kwargs: Any) -> Any:
        undo()
        return around(method, *args, **kwargs)

    undo = _override(task, name, once)


def around_execute(task: Any, around: Around) -> None:
    _around_next(task, "execute", around)


def around_callable(task: Any, around: Around) -> None:
    """For an async task, the method returns a coroutine."""
    _around_next(task, "aexecute_callable" if is_async(task) else "execute_callable", around)


def is_async(task: Any) -> bool:
    return hasattr(task, "aexecute_callable") and bool(task.is_async)


def runs_in_another_interpreter(task: Any) -> bool:
    return hasattr(task, "pickling_library")


def around_rendering(task: Any, around: Around) -> None:
    _around_next(task, "_do_render_template_fields", around)


@contextmanager
def around_each_template(task: Any, around: Around) -> Iterator[None]:
    """Airflow renders a list or a dict by calling the same method for each item."""
    undo = _override(task, "render_template", partial(around, task.render_template))
    try:
        yield
    finally:
        undo()


def around_expansion(mapped: Any, around: Around) -> None:
    _around_next(mapped, "_expand_mapped_kwargs", around)


def around_unmapping(mapped: Any, around: Around) -> None:
    _around_next(mapped, "unmap", around)


def expanded_arguments(mapped: Any, expansion: Any) -> dict[tuple[str, ...], Any]:
    """Return what a task was expanded over, by the field, and the key in it, that the item went to."""
    found, source = expansion[0], mapped._get_specified_expand_input().value
    field: tuple[str, ...] = ()
    if hasattr(mapped, "op_kwargs_expand_input"):
        found, field = found["op_kwargs"], ("op_kwargs",)
    return {(*field, name): source[name] if isinstance(source, dict) else source for name in found}


def show_in_rendered_fields(task: Any, shown: Mapping[str, Any]) -> None:
    """Have the runner store these in place of the fields' values.

    Right after rendering, it goes through ``template_fields`` and reads each. A stand-in is there only during
    that step, so whatever else happens, the task gets the real value.
    """

    class Fields(tuple[str, ...]):
        def __iter__(self) -> Iterator[str]:
            undo()
            for name in tuple.__iter__(self):
                put_back = _override(task, name, shown.get(name, getattr(task, name)))
                try:
                    yield name
                finally:
                    put_back()

    undo = _override(task, "template_fields", Fields(task.template_fields))


def replace_log(task: Any, log: Any) -> Callable[[], None]:
    return _override(task, "_cached_logger", log)


def record_metadata(task: Any, metadata: Any, context: Any) -> None:
    """Do what Airflow does with a ``Metadata`` that a task yields."""
    from airflow.sdk.execution_time.callback_runner import create_executable_runner
    from airflow.sdk.execution_time.context import context_get_outlet_events

    def yielding() -> Iterator[Any]:
        yield metadata

    create_executable_runner(yielding, context_get_outlet_events(context), logger=task.log).run()


def lazy_sequence_class() -> Any:
    from airflow.sdk.execution_time.lazy_sequence import LazyXComSequence

    return LazyXComSequence


def replace_lazy_sequences(value: Any, subclass: Callable[[], type]) -> Any:
    """Return a resolved ``XComArg`` with each lazy sequence as a subclass's, also under map, zip and concat."""
    cls = type(value)
    if cls is lazy_sequence_class():
        return subclass()(xcom_arg=value._xcom_arg, ti=value._ti)
    if cls.__module__ == "airflow.sdk.definitions.xcom_arg":
        if hasattr(value, "value"):
            value.value = replace_lazy_sequences(value.value, subclass)
        elif hasattr(value, "values"):
            value.values = [replace_lazy_sequences(each, subclass) for each in value.values]
    return value


def rows_of(sequence: Any, start: int | None, stop: int | None, step: int | None = None) -> list[Any]:
    """Return a slice of a lazy sequence, as its rows are stored."""
    from airflow.sdk.execution_time import comms, task_runner

    task, key = sequence._xcom_arg.operator, sequence._xcom_arg.key
    request = comms.GetXComSequenceSlice(
        key=key, dag_id=task.dag_id, task_id=task.task_id, run_id=sequence._ti.run_id, start=start, stop=stop, step=step
    )
    response = task_runner.SUPERVISOR_COMMS.send(request)
    if not isinstance(response, comms.XComSequenceSliceResult):
        raise RuntimeError(f"Airflow did not return the XComs {key!r} of task {task.task_id!r}: {response}")
    return response.root


def load_row(row: Any) -> Any:
    """Load through the configured backend, which may be a subclass of ours."""
    from airflow.sdk.execution_time.lazy_sequence import _XComWrapper

    backend = configured_backend()
    return getattr(backend, "_load", backend.deserialize_value)(_XComWrapper(row))
