import json
import subprocess
import sys

from dashboard.runtime.probes import Probes, Pulse


def ask(probes, path):
    statuses = []
    (body,) = probes({"PATH_INFO": path}, lambda status, _: statuses.append(int(status[:3])))
    return statuses[0], json.loads(body).get("stopped")


def test_a_loop_that_stands_still_while_the_broker_answers_fails_both_probes():
    turning, stuck = Pulse(patience=600), Pulse(patience=0)
    for pulse, expected in ((turning, (200, None)), (stuck, (503, ["beat"]))):
        probes = Probes("beat", pulse, uses_database=False)
        assert ask(probes, "/readyz") == (503, ["beat"])
        pulse.beat()
        assert [ask(probes, path) for path in ("/healthz", "/readyz")] == [expected] * 2
    assert ask(probes, "/") == (404, None)


def test_a_process_whose_part_ends_stops_the_rest_and_fails():
    script = """
from dashboard.system.threads import STOPPING
from dashboard.runtime.supervisor import supervise
raise SystemExit(supervise("it", {"worker": int}, lambda: print(STOPPING.is_set())))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stdout, done.stderr) == (1, "True\n", "Stopping, since worker ended\n")
