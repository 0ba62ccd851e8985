import json
import subprocess
import sys
import time

from celery import Celery

from dashboard.celery import CHORES
from dashboard.runtime.beat import MAX_WAITING_CHORES, BoundedScheduler
from dashboard.runtime.probes import HealthProbes


def ask(probes, path):
    statuses = []
    (body,) = probes({"PATH_INFO": path}, lambda status, _: statuses.append(int(status[:3])))
    return statuses[0], json.loads(body).get("stopped")


def test_a_loop_that_stands_still_while_the_broker_answers_fails_both_probes():
    for max_pause, expected in ((600, (200, None)), (0, (503, ["beat"]))):
        probes = HealthProbes("beat", max_pause=max_pause, uses_database=False)
        assert ask(probes, "/readyz") == (503, ["beat"])
        probes.note_activity()
        assert [ask(probes, path) for path in ("/healthz", "/readyz")] == [expected] * 2
    assert ask(probes, "/") == (404, None)


def test_a_process_whose_component_ends_stops_the_rest_and_fails():
    script = """
from dashboard.runtime.supervisor import Component, supervise
from dashboard.system.threads import STOPPING
web = Component("web", STOPPING.wait, lambda: print(STOPPING.is_set()))
raise SystemExit(supervise("it", [Component("worker", int), web]))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stdout, done.stderr) == (1, "True\n", "Stopping, since worker ended\n")


def test_beats_messages_stop_piling_up_while_no_worker_takes_them(settings):
    app = Celery(broker="memory://", set_as_current=False, fixups=[])
    app.conf.beat_schedule = settings.CELERY_BEAT_SCHEDULE
    scheduler = BoundedScheduler(app)
    channel = scheduler.producer.channel

    def send(count):
        for _ in range(count):
            scheduler.apply_entry(scheduler.schedule["sweep_actions"], scheduler.producer)
        return channel.queue_purge(CHORES)

    assert send(2 * MAX_WAITING_CHORES) == MAX_WAITING_CHORES
    assert send(1) == 1


def test_beat_sleeps_until_a_task_is_due_and_does_not_spin():
    app = Celery(broker="memory://", set_as_current=False, fixups=[])
    app.conf.beat_schedule = {"sweep": {"task": "sweep", "schedule": 0.05, "options": {"queue": CHORES}}}
    scheduler, ticks = BoundedScheduler(app), 0
    while scheduler.schedule["sweep"].total_run_count < 5:
        time.sleep(max(0, scheduler.tick()))
        ticks += 1
    assert scheduler.producer.channel.queue_purge(CHORES) == 5
    assert ticks < 30
