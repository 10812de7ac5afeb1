"""Keeps a URL's signature out of every log.

Airflow masks a task's own log, but the local executor also copies it, unmasked, to the scheduler's output. So
what this process logs or prints is scrubbed before it leaves.
"""

from __future__ import annotations

import logging
import sys
from collections.abc import Callable
from typing import Any
from urllib.parse import quote, unquote

import structlog

from airflow.providers.common.io_xcom import compat

_secrets: set[str] = set()


def mask(secret: str) -> None:
    if not _secrets:
        _scrub_all_output()
    # Templates and tools may print it decoded, or encoded once more.
    for spelling in {secret, unquote(secret), quote(secret, safe="")} - _secrets:
        _secrets.add(spelling)
        compat.mask_secret(spelling)


def _scrubbed(line: Any) -> Any:
    for secret in tuple(_secrets) if isinstance(line, str | bytes) else ():
        line = line.replace(secret, "***") if isinstance(line, str) else line.replace(secret.encode(), b"***")
    return line


def _scrub_all_output() -> None:
    # Loggers that are already bound share this list, whose last step renders the line.
    structlog.get_config()["processors"].append(lambda _logger, _level, line: _scrubbed(line))
    for handler in logging.getLogger().handlers:
        handler.format = _after(handler.format)  # type: ignore[method-assign]
    for stream in (sys.stdout, sys.stderr):
        stream.write = _before(stream.write)  # type: ignore[method-assign]


def _after(render: Callable[..., str]) -> Callable[..., str]:
    return lambda record: _scrubbed(render(record))


def _before(write: Callable[..., int]) -> Callable[..., int]:
    return lambda text: write(_scrubbed(text)) and len(text)
