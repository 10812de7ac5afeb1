"""From a value to its row and files (``push``), and back (``pull``)."""
