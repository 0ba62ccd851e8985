"""The compose file's own commands, as processes on real Redis and PostgreSQL."""

import json
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import urllib3

from tests.support.paths import ROOT
from tests.support.sealboard.intervals import QUICK
from tests.support.sealboard.served import Client, as_variables
from tests.support.servers.processes import Server, accepts_connections, free_port, scratch_folder
from tests.support.servers.programs import program

LONG_LIVED = ("web", "polls", "actions", "beat")


class Project:
    """A copy of the compose file, set up as the docs say."""

    def __init__(self, kubeconfig):
        self.folder = scratch_folder("compose")
        shutil.copy(ROOT / "docker-compose.yml", self.folder)
        self.init(kubeconfig).check_returncode()

    def init(self, *arguments):
        return self._run([ROOT / "deploy/init-compose.sh", *arguments])

    def config(self, **variables):
        return self._run([program("docker-compose"), "config", "--format=json"], **variables)

    def model(self, **variables):
        done = self.config(**variables)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def _run(self, command, **variables):
        env = {"PATH": os.environ["PATH"], "HOME": str(self.folder), **variables}
        return subprocess.run(command, cwd=self.folder, env=env, capture_output=True, text=True, timeout=60)


class Process(Server):
    """One container's worth: its command, variables and files, with a port and an empty home of its own.

    `stop()` is kill -9, and `start()` waits for /readyz.
    """

    def __init__(self, deployed, name, extra=(), **settings):
        service, folder, port = deployed.services[name], scratch_folder(name), free_port()
        self.url, self.home = f"http://127.0.0.1:{port}", folder / "home"
        self.home.mkdir()
        self._local = {"0.0.0.0:8000": f"127.0.0.1:{port}", "127.0.0.1:8000": f"127.0.0.1:{port}"}
        for kind in ("configs", "secrets"):
            self._local |= {
                file["target"]: deployed.model[kind][file["source"]]["file"] for file in service.get(kind, ())
            }
        env = {"PATH": f"{Path(sys.executable).parent}:{os.defpath}", "HOME": self.home, "TMPDIR": folder}
        env |= {key: self._local.get(value, value) for key, value in service["environment"].items()}
        self._env = env | deployed.variables | as_variables(settings)
        self._health_check = service["healthcheck"].get("test", [])[1:]
        command = self._inside([*service["command"], *extra])
        super().__init__(command, folder / "log", ready=lambda: self.probe("/readyz").status == 200, cwd=self.home)

    def probe(self, path):
        return urllib3.request("GET", self.url + path, retries=False, timeout=20)

    def exec(self, *command):
        """As `docker compose exec`."""
        return subprocess.run(self._inside(command), cwd=self.home, capture_output=True, text=True, timeout=120)

    def check_health(self):
        return self.exec(*self._health_check)

    def terminate(self):
        """As `docker compose stop`. Returns the exit code."""
        self._process.send_signal(signal.SIGTERM)
        return self._process.wait(timeout=30)

    def _inside(self, command):
        variables = [f"{key}={value}" for key, value in self._env.items()]
        return ["env", "-i", *variables, *(self._local.get(part, part) for part in command)]


class Deployed(Client):
    """`with Deployed(postgres_server, cluster, allow_actions="all") as deployed:` on a new database and its own Redis.

    Keywords are settings. `kubeconfigs` maps further or other cluster names to kubeconfigs, such as a relay's.
    `compose` holds the variables of .env, and `database_url` names a database to go on with.
    """

    def __init__(self, postgres, *test_clusters, kubeconfigs=None, compose=None, intervals=QUICK, **settings):
        kubeconfigs = {cluster.name: cluster.kubeconfig for cluster in test_clusters} | (kubeconfigs or {})
        self.model = Project(_merged(kubeconfigs)).model(**compose or {})
        self.services = self.model["services"]
        self.postgres = postgres
        self.database_url = settings.pop("database_url", None) or postgres.new_database()
        port = self._redis_port = free_port()
        folder = scratch_folder("redis")
        name, *flags = self.services["redis"]["command"]
        self.redis = Server(
            [program(name), *flags, "--bind", "127.0.0.1", "--port", port],
            folder / "log",
            ready=lambda: accepts_connections(port),
            cwd=folder,
        )
        broker_url = self.services["web"]["environment"]["SEALBOARD_BROKER_URL"]
        self.variables = as_variables(
            {
                "database_url": self.database_url,
                "broker_url": broker_url.replace("@redis:6379", f"@127.0.0.1:{port}"),
                "clusters": {each.name: {"controllers": [{"url": each.controller.url}]} for each in test_clusters},
                "intervals": intervals,
                **settings,
            }
        )
        self.processes = []
        self.web, self.polls, self.actions, self.beat = map(self.another, LONG_LIVED)
        self.url = self.web.url

    def another(self, service, *extra, **settings):
        """One more process of a service, not yet started. `extra` is added to its command."""
        self.processes.append(process := Process(self, service, extra, **settings))
        return process

    def __enter__(self):
        try:
            self.redis.start()
            self.migrate()
            with ThreadPoolExecutor() as pool:
                list(pool.map(Process.start, (self.web, self.polls, self.actions, self.beat)))
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for server in (*self.processes, self.redis):
            server.stop()

    def migrate(self):
        done = Process(self, "migrate").exec(*self.services["migrate"]["command"])
        assert done.returncode == 0, done.stderr

    def run(self, *args):
        """A `sealboard` command beside the web server; returns what it printed."""
        done = self.web.exec("sealboard", *args)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def redis_cli(self, *args):
        command = [program("redis-cli"), "-p", str(self._redis_port), *args]
        return _output(command, env=self.services["redis"]["environment"])

    def sql(self, statement):
        """Rows, as lists of text."""
        printed = _output([program("psql"), "-XqAt", "--field-separator=\t", "--command", statement, self.database_url])
        return [line.split("\t") for line in printed.splitlines()]

    def logs(self):
        return "".join(process.log.read_text() for process in self.processes if process.log.exists())


def _output(command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=60, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip("\n")


def _merged(kubeconfigs):
    merged = {"clusters": [], "users": [], "contexts": []}
    for name, path in kubeconfigs.items():
        single = json.loads(Path(path).read_text())
        merged["clusters"].append(single["clusters"][0] | {"name": name})
        merged["users"].append(single["users"][0] | {"name": name})
        merged["contexts"].append({"name": name, "context": {"cluster": name, "user": name}})
    path = scratch_folder("kubeconfig") / "config"
    path.write_text(json.dumps(merged))
    return path
