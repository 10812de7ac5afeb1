import re

import httpx
import pytest

pytestmark = pytest.mark.production


def test_store_that_checks_signatures_serves_the_url_and_no_log_shows_it(stack, outcomes):
    run = stack.trigger("signed_url")
    stack.wait("signed_url", run)

    url = outcomes["url command"]
    assert httpx.get(url, trust_env=False).json() == [{"n": 1}]
    assert httpx.get(url.partition("?")[0], trust_env=False).status_code == 403
    logs = [*stack.home.glob("logs/**/*.log"), *stack.home.glob("services/*.log")]
    shown = {text for log in logs for text in re.findall(r"Signature=([^&\s'\"\\]+)", log.read_text(errors="replace"))}
    assert shown == {"***"}
