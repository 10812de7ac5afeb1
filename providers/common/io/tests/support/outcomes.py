"""Lets a task tell its test what it saw, without going through XCom."""

import ast
import os
from pathlib import Path


def record(name, value):
    folder = Path(os.environ["OUTCOMES"])
    folder.mkdir(exist_ok=True)
    (folder / name).write_text(repr(value))


def attempt(name, action):
    """Record what ``action`` returns, or its error as ``"TypeName: message"``."""
    try:
        record(name, action())
    except Exception as error:
        record(name, f"{type(error).__name__}: {error}")


class Outcomes:
    def __init__(self, folder):
        self._folder = Path(folder)

    def __getitem__(self, name):
        return ast.literal_eval((self._folder / name).read_text())

    def __contains__(self, name):
        return (self._folder / name).exists()
