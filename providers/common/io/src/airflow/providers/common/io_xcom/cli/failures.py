"""The ways in which a command ends badly. Status 2 is argparse's, for a wrong command line."""

from __future__ import annotations


class CommandError(Exception):
    """Its text names the cause and the remedy, so it needs no traceback."""

    status = 1


class RefusedError(CommandError):
    """Nothing is broken, but ``clean`` lacks the consent to delete."""

    status = 3
