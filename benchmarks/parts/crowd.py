"""Pages while many browsers and waits are open, and objects keep changing."""

import random
import time
from contextlib import ExitStack

from benchmarks.fleet import fleet_a
from benchmarks.instances import OneProcess
from benchmarks.measure import p95
from benchmarks.serving import listed
from benchmarks.traffic import Tab, is_unanswered, open_request, repeatedly

BROWSERS, WAITS, CHANGES_A_SECOND = 50, 100, 20
ROUNDS = 20


def browsers_and_waits(table):
    with fleet_a() as fleet, listed(fleet, OneProcess(fleet.cluster)) as dashboard, ExitStack() as crowd:
        pages, instance = dashboard.pages, dashboard.instance
        _p95_of(dashboard, pages)  # compiles the templates
        quiet = _p95_of(dashboard, pages * ROUNDS)
        never = [f"/api/v1/{dashboard.path(number)}/wait?generation=1000000&timeout=600" for number in range(WAITS)]
        waits = [crowd.enter_context(open_request(instance, path)) for path in never]
        tabs = [Tab(instance, dashboard.cookie, pages[number % len(pages)]) for number in range(BROWSERS)]
        for tab in tabs:
            crowd.enter_context(repeatedly(tab.poll, per_second=1, keep_pace=False))
            time.sleep(1 / BROWSERS)
        crowd.enter_context(repeatedly(lambda _: fleet.reseal(random.randrange(fleet.size)), CHANGES_A_SECOND))
        time.sleep(5)
        busy = _p95_of(dashboard, pages * ROUNDS)
        assert all(map(is_unanswered, waits))
        assert all(tab.polls > 5 for tab in tabs)
    work = f"Pages, p95, with {BROWSERS} browsers, {WAITS} waits and {CHANGES_A_SECOND} changes a second"
    table.ratio(work, busy, "quiet", quiet, 2, accepted=8)


def _p95_of(dashboard, pages):
    samples = []
    for page in pages:
        samples.append(dashboard.seconds_for(page))
        time.sleep(0.1)
    return p95(samples)
