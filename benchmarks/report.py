"""Results as reStructuredText, printed as they come."""

import math


def figure(number):
    """Give two or three significant digits, which is all that a run repeats."""
    if number is None:
        return ""
    return (
        f"{number:,.0f}" if abs(number) >= 10 or not number else f"{number:.{1 - math.floor(math.log10(abs(number)))}f}"
    )


def ratio(theirs, ours):
    return "" if theirs is None else f"{figure(theirs / ours)}x"


def table(title, header, rows):
    print(f".. csv-table:: {title}\n   :delim: |\n   :header-rows: 1\n\n   {' | '.join(header)}", flush=True)
    for row in rows:
        print(f"   {' | '.join(cell if isinstance(cell, str) else figure(cell) for cell in row)}".rstrip(), flush=True)
    print(flush=True)
