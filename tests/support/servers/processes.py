"""Servers that never outlive the process that started them."""

import functools
import os
import random
import signal
import socket
import subprocess
import tempfile
import threading
from pathlib import Path

from tests.support.waiting import eventually

_lock = threading.Lock()
_ports_given = set()


class _Janitor:
    """Two shells that wait on a pipe from this process, then kill its servers and delete their files."""

    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="sealboard-tests-"))
        self.folder.chmod(0o711)
        self.killer = self._after_exit("kill -KILL 0")
        self.sweeper = self._after_exit('sleep 1; rm -rf "$0"', self.folder)

    @staticmethod
    def _after_exit(script, *arguments):
        return subprocess.Popen(
            ["sh", "-c", f"read _; {script}", *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            process_group=0,
        )


_the_janitor = functools.cache(_Janitor)


def _janitor():
    with _lock:
        return _the_janitor()


def scratch_folder(name):
    return Path(tempfile.mkdtemp(prefix=f"{name}-", dir=_janitor().folder))


def free_port():
    """A loopback port below the ephemeral range, so that no outgoing connection takes it while its server is down."""
    while True:
        port = random.SystemRandom().randrange(15000, 32000)
        with _lock, socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
            if port not in _ports_given:
                _ports_given.add(port)
                return port


class Server:
    """A command that can be started, stopped and frozen. `ready` may raise while the server is still coming up."""

    def __init__(self, command, log, ready=lambda: True, env=None, stop_signal=signal.SIGKILL, **options):
        self.command = [str(part) for part in command]
        self.log = log
        self._ready = ready
        self._stop_signal = stop_signal
        self._options = {"env": {**os.environ, **(env or {})}, **options}
        self._process = None

    @property
    def pid(self):
        return self._process.pid

    @property
    def running(self):
        return self._process is not None and self._process.poll() is None

    def start(self):
        if self.running:
            self.resume()
            return self
        with self.log.open("ab") as log:
            self._process = subprocess.Popen(
                self.command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                process_group=_janitor().killer.pid,
                **self._options,
            )
        try:
            eventually(self._answers, timeout=120, interval=0.1)
        except BaseException:
            self.stop()
            raise
        return self

    def _answers(self):
        if not self.running:
            raise RuntimeError(f"{self.command[0]} exited:\n{self.log.read_text(errors='replace')[-3000:]}")
        try:
            return self._ready()
        except Exception as error:
            raise AssertionError(f"{self.command[0]} is not ready: {error}") from error

    def stop(self):
        if self.running:
            self._process.send_signal(self._stop_signal)
            self.resume()
            self._process.wait(timeout=60)

    def wait(self):
        """Its exit code, once it has ended by itself."""
        return self._process.wait(timeout=60)

    def restart(self):
        self.stop()
        self.start()

    def pause(self):
        """Hang: connections are accepted and nothing answers."""
        self._process.send_signal(signal.SIGSTOP)

    def resume(self):
        self._process.send_signal(signal.SIGCONT)

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()


def accepts_connections(port):
    socket.create_connection(("127.0.0.1", port), timeout=1).close()
    return True
