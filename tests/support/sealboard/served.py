"""A real `sealboard serve` process."""

import json
import os
import re
import subprocess
import sys

import urllib3

from tests.support.sealboard.intervals import QUICK
from tests.support.servers.processes import Server, free_port, scratch_folder
from tests.support.waiting import eventually

SEALBOARD = [sys.executable, "-m", "dashboard"]


class Client:
    """An admin's calls to the API at `url`. `run` runs a `sealboard` command on its database."""

    _token = None

    @property
    def token(self):
        self._token = self._token or self.run("token", "create", "tests", "--role", "admin")
        return self._token

    def request(self, method, path, token=None, headers=None, timeout=60, **options):
        token = self.token if token is None else token
        headers = ({"Authorization": f"Bearer {token}"} if token else {}) | (headers or {})
        return urllib3.request(method, self.url + path, headers=headers, retries=False, timeout=timeout, **options)

    def get(self, path):
        response = self.request("GET", f"/api/v1/{path}")
        assert response.status == 200, (response.status, response.data[:300])
        return response.json()

    def item_in_state(self, state, namespace, name="db", cluster="dev", stale=False):
        """Waits for the object, and returns its detail."""

        def found():
            item = self.get(f"clusters/{cluster}/sealedsecrets/{namespace}/{name}")
            assert (item["state"], item["stale"]) == (state, stale)
            return item

        return eventually(found, interval=0.15)


class Served(Client, Server):
    """`Served(cluster, args=["--allow-actions", "all"])`. Other keywords are settings, as in the file."""

    def __init__(self, *test_clusters, args=(), intervals=QUICK, **options):
        self.data_dir = scratch_folder("served")
        self.url = f"http://127.0.0.1:{free_port()}"
        tables = {
            cluster.name: {"kubeconfig": cluster.kubeconfig, "controllers": [{"url": cluster.controller.url}]}
            for cluster in test_clusters
        }
        options = {"clusters": tables, "intervals": intervals, "data_dir": str(self.data_dir), **options}
        self.env = as_variables(options)
        command = [*SEALBOARD, "serve", "--bind", self.url.removeprefix("http://"), *args]
        super().__init__(command, self.data_dir / "log", ready=self._is_ready, env=self.env)

    def _is_ready(self):
        return self.request("GET", "/readyz", token="").status == 200

    @property
    def link(self):
        """The one-time sign-in link that it printed last."""
        return eventually(lambda: re.findall(r"^  (http\S+)$", self.log.read_text(), re.MULTILINE))[-1]

    def run(self, *args):
        """Another `sealboard` command with the same settings; returns what it printed."""
        done = subprocess.run(
            [*SEALBOARD, *args], env=os.environ | self.env, capture_output=True, text=True, timeout=120
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()


def as_variables(options):
    return {f"SEALBOARD_{name.upper()}": _as_variable(value) for name, value in options.items()}


def _as_variable(value):
    if isinstance(value, list | tuple) and all(isinstance(each, str) for each in value):
        return ",".join(value)
    return value if isinstance(value, str) else json.dumps(value, default=str)
