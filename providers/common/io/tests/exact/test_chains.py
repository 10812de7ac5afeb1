"""Push, pull, edit, push, pull: the second hop gives what the same edit gives with no hop at all.

Run these at length with ``--hypothesis-profile=long``.
"""

import copy
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from airflow.providers.common.io_xcom import store_as
from support.backend import in_task, pull, push
from support.values import RICH_VALUES, assert_identical


def stored_as(file_format, arrange=list):
    def send(items):
        with in_task():
            return list(pull(push(store_as(arrange(items), file_format))))

    return send


ROUTES = {
    "list": lambda items: pull(push(items)),
    "tuple": lambda items: list(pull(push(tuple(items)))),
    "envelope": lambda items: pull(push({"count": len(items), "items": items}))["items"],
    "mapping": lambda items: list(pull(push({f"id{n}": item for n, item in enumerate(items)})).values()),
    "generator": lambda items: list(pull(push(item for item in items))),
    "stream passed on": lambda items: list(pull(push(pull(push(iter(items)))))),
    "nested stream": lambda items: list(pull(push({"rows": iter(items)}))["rows"]),
    "json": stored_as("json"),
    "json of an iterator": stored_as("json", iter),
    "jsonl": stored_as("jsonl"),
    "jsonl of an iterator": stored_as("jsonl", iter),
}


def set_in_place(items, new):
    for item in items:
        if isinstance(item, dict):
            item["a"] = new
        elif isinstance(item, list):
            item.append(new)
        elif hasattr(item, "cents"):
            item.cents = new
    return items


EDITS = {
    "none": lambda items, _: items,
    "reverse": lambda items, _: items[::-1],
    "filter": lambda items, _: items[1::2],
    "append": lambda items, new: [*items, new, None],
    "make records": lambda items, new: [{"old": item, "new": new} for item in items],
    "make tuples": lambda items, _: list(enumerate(items)),
    "drop a key": lambda items, _: [dict(list(item.items())[1:]) if type(item) is dict else item for item in items],
    "set in place": set_in_place,
}
ITEMS = st.lists(RICH_VALUES, max_size=5) | st.lists(st.dictionaries(st.sampled_from("abc"), RICH_VALUES), max_size=4)
HOPS = st.tuples(st.sampled_from(list(ROUTES)), st.sampled_from([0, 1, 10**7]))


@pytest.mark.parametrize("repeats", [st.just(1), st.sampled_from([3, 12, 70])], ids=["few", "many"])
@given(data=st.data(), items=ITEMS, first=HOPS, edit=st.sampled_from(list(EDITS)), new=RICH_VALUES, second=HOPS)
def test_edited_value_is_exact_after_a_second_hop(folder, repeats, data, items, first, edit, new, second):
    def hop(value, route, threshold):
        folder.configure(threshold=threshold)
        return ROUTES[route](value)

    # Repeating items takes them past an iterator's first, single ones, and over several batches.
    items = [copy.deepcopy(item) for _ in range(data.draw(repeats)) for item in items]
    pulled = hop(items, *first)
    assert_identical(pulled, items)
    assert_identical(hop(EDITS[edit](pulled, new), *second), EDITS[edit](items, new))
    shutil.rmtree(folder.root, ignore_errors=True)
