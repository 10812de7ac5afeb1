import gc
import weakref

from support.backend import pull, push


class Holder:
    def __init__(self, value):
        self.value, self.itself = value, self


def test_values_caught_in_cycles_are_freed_during_a_loop_of_pulls(folder):
    row, holders = push([[n] for n in range(200_000)]), []
    gc.collect()
    for _ in range(200):
        holders.append(weakref.ref(Holder(pull(row))))
        if sum(holder() is None for holder in holders) > 2 and holders[0]() is None:
            break
    assert holders[0]() is None


def test_pull_leaves_the_collector_as_it_was(folder):
    row = push([[n] for n in range(200_000)])
    pull(row)
    assert gc.isenabled()
    gc.disable()
    try:
        pull(row)
        assert not gc.isenabled()
    finally:
        gc.enable()


def test_pull_leaves_a_frozen_heap_frozen(folder):
    gc.collect()
    gc.freeze()
    try:
        frozen = gc.get_freeze_count()
        pull(push([[]] * (frozen + 50_000)))
        assert gc.get_freeze_count() > frozen // 2
    finally:
        gc.unfreeze()


def test_nested_generator_runs_with_the_collector_on(folder):
    assert list(pull(push({"rows": (gc.isenabled() for _ in range(100))}))["rows"]) == [True] * 100
