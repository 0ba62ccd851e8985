"""Launches the same worker, beat and web application as a deployment does, as threads of one process."""

import gc
import os
import shlex
import socket
import sys
import threading
import time
from collections.abc import Callable

from celery.beat import Service

from dashboard import liveness, tasks
from dashboard.access.sign_in.links import create_link
from dashboard.celery import QUEUES, app, wake
from dashboard.config import Config
from dashboard.errors import UsageError
from dashboard.http_server import http_server
from dashboard.models import Cluster
from dashboard.notify.channels import check_destinations
from dashboard.polling import dumps, registration
from dashboard.system import logs

SPARE_THREADS = 24  # beside one for each cluster, so that polls cannot starve actions and chores
STOP_SECONDS = 4


def serve(config: Config, listener: socket.socket) -> int:
    check_destinations(config.alerts)
    logs.capture_everything()
    sources = registration.sources()
    for source in sources.values():
        if source.dump and not source.example:
            dumps.read_ahead(source, config)
    registration.register(sources)
    if config.database_url is None:
        registration.evict_pollers()
    signals = liveness.collect_stop_signals()

    worker = app.WorkController(
        queues=list(QUEUES),
        concurrency=len(sources) + SPARE_THREADS,
        without_heartbeat=True,
        without_mingle=True,
        without_gossip=True,
    )
    beat = Service(app, scheduler_cls=app.conf.beat_scheduler)
    # Before any thread starts, so that a full disk or a closed output ends the process. This thread's connection then
    # stays open, which keeps SQLite's side files in place: on a full disk they could not be made again.
    _greet(config, listener, list(sources))
    _start("worker", worker.start)
    tasks.start_pollers()
    wake("prune")  # beat would first do it after an hour
    _start("beat", beat.start)
    _start("web", http_server(config, listener).run)
    gc.freeze()  # or every full collection walks all of Django again

    while not signals:
        time.sleep(0.2)
    liveness.STOPPING.set()
    print("\nStopping.", file=sys.stderr)
    # An action that is still waiting for its controller is a row, and goes on after the next start.
    last_resort = threading.Timer(STOP_SECONDS, os._exit, [0])
    last_resort.daemon = True
    last_resort.start()
    beat.stop()
    worker.stop()
    return 0


def _start(name: str, target: Callable[[], object]) -> None:
    thread = threading.Thread(target=target, name=name, daemon=True)
    thread.start()
    liveness.watch(thread)


def _greet(config: Config, listener: socket.socket, clusters: list[str]) -> None:
    host = config.bind.rpartition(":")[0]
    everywhere = host in ("0.0.0.0", "[::]")  # noqa: S104
    address = (
        config.public_url.rstrip("/") or f"http://{'localhost' if everywhere else host}:{listener.getsockname()[1]}"
    )
    actions = ", ".join(name for name in config.allow_actions if name != "refresh")
    print(f"Sealboard is reading {', '.join(clusters)}.")
    for cluster in Cluster.objects.shown().exclude(left_out_at=None):
        print(f"It no longer reads {cluster}, and shows it as stale. To read several, give a --context for each.")
        print(f"  To retire it: {_retire_command(config, cluster)}")
    print(f"Allowed actions: {actions}." if actions else "It changes nothing: no actions are allowed.")
    try:
        print(f"\nSign in with this link, which works once:\n\n  {address}{create_link()}\n")
    except UsageError as error:
        print(f"\nSign in at {address}/ with a password or single sign-on: {error}\n")
    print("Ctrl-C stops it.", flush=True)


def _retire_command(config: Config, cluster: Cluster) -> str:
    if config.database_url:  # it may hold a password, so it is not printed
        return f"sealboard cluster retire {cluster.slug}, with this server's settings"
    where = ["--data-dir", str(config.data_dir.expanduser().resolve())] if "data_dir" in config.model_fields_set else []
    return shlex.join(["sealboard", "cluster", "retire", cluster.slug, *where])
