"""The errors that are particular to this backend."""

from __future__ import annotations


class SettingError(ValueError):
    """A setting is missing or cannot be understood."""


class XComFileError(OSError):
    """A file could not be written, or could not be read back as it was written."""


class UnstorableValueError(TypeError):
    """A value was refused because a pull could not return it exactly."""
