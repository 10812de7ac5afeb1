from collections import Counter

import pytest

pytestmark = pytest.mark.production

DAG = "unsteady_store"


def throttle():
    return 503


def hang_up():
    raise ConnectionError


@pytest.mark.parametrize("fault", [throttle, hang_up])
def test_requests_are_retried_within_the_task(stack, pulled, keys_of, fault):
    attempts = Counter()

    def fail_twice(method, url):
        attempts[method, url] += 1
        return fault() if attempts[method, url] <= 2 else None

    stack.proxy.refuse = fail_twice
    try:
        run = stack.run(DAG, timeout=400)
    finally:
        stack.proxy.reset()
    assert (pulled(DAG, run, "python"), pulled(DAG, run, "sql")) == (sum(range(20_000)), [(100,)])
    assert {method for method, _ in attempts} >= {"GET", "HEAD", "POST", "PUT"}
    assert min(attempts.values()) > 2
    assert len(keys_of(DAG, run)) == 2
