"""What a writer records of a file, for readers to verify it.

The CRC-32 is recorded after every block, so a stream is checked before any of it is used, and reading can
start anywhere.
"""

from __future__ import annotations

from typing import NamedTuple

BLOCK_SIZE = 16 * 2**20


class Fingerprint(NamedTuple):
    size: int
    checksum: int
    blocks: tuple[int, ...] = ()
    """The running checksum at the end of each whole block."""
