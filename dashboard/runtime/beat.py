"""Celery's beat. It keeps no state, and a second one only sends messages that find nothing to do."""

import socket

from celery.beat import Service
from celery.signals import after_task_publish

from dashboard.celery import app
from dashboard.config import Config
from dashboard.runtime.probes import Probes, Pulse
from dashboard.runtime.supervisor import Parts, supervise


def run(config: Config, listener: socket.socket | None) -> int:
    pulse = Pulse(patience=config.intervals.sweep + 15)
    after_task_publish.connect(pulse.beat)
    beat = Service(app, scheduler_cls=app.conf.beat_scheduler)
    parts: Parts = {"beat": beat.start, **Probes("beat", pulse, uses_database=False).as_parts(listener)}
    return supervise("beat", parts, beat.stop)
