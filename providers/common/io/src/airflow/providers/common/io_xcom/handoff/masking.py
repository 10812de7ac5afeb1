"""Keeps a URL's signature out of every log.

Airflow's masker covers a task's own log. But the local executor also copies that log, unmasked, to the
scheduler's output, and has no hook there. So a process that exists only for one task scrubs what it sends.
"""

from __future__ import annotations

import logging
import sys
from typing import Any, TextIO
from urllib.parse import quote, unquote

import structlog

from airflow.providers.common.io_xcom.compat.plugins import is_tasks_own_process, mask_secret

_secrets: set[str] = set()


def mask(secret: str) -> None:
    # Templates and tools may print it decoded, or encoded once more.
    spellings = {secret, unquote(secret), quote(secret, safe="")}
    for spelling in spellings:
        mask_secret(spelling)
    if is_tasks_own_process():
        if not _secrets:
            _scrub_all_output()
        _secrets.update(spellings)


def _scrub_all_output() -> None:
    # Loggers that are already bound share this list, whose last step renders the line.
    structlog.get_config()["processors"].append(lambda _logger, _level, line: _scrubbed(line))
    for handler in logging.getLogger().handlers:
        handler.setFormatter(_ScrubbingFormatter(handler.formatter or logging.Formatter()))
    sys.stdout, sys.stderr = _ScrubbingStream(sys.stdout), _ScrubbingStream(sys.stderr)


def _scrubbed(line: Any) -> Any:
    for secret in tuple(_secrets):
        line = line.replace(secret.encode(), b"***") if isinstance(line, bytes) else line.replace(secret, "***")
    return line


class _ScrubbingFormatter(logging.Formatter):
    def __init__(self, formatter: logging.Formatter) -> None:
        super().__init__()
        self._formatter = formatter

    def format(self, record: logging.LogRecord) -> Any:
        return _scrubbed(self._formatter.format(record))


class _ScrubbingStream:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        self._stream.write(_scrubbed(text))
        # Callers expect the length of what they passed.
        return len(text)
