"""Real Redis and PostgreSQL servers. Each has a `url`, and can be stopped and started on the same port."""

import os
import pwd
import signal
import subprocess

from tests.support.servers.processes import Server, accepts_connections, free_port, scratch_folder
from tests.support.servers.programs import program


class Redis(Server):
    def __init__(self):
        folder, port = scratch_folder("redis"), free_port()
        self.url = f"redis://127.0.0.1:{port}/0"
        command = [program("redis-server"), "--bind", "127.0.0.1", "--port", port, "--save", "", "--dir", folder]
        super().__init__(command, folder / "redis.log", ready=lambda: accepts_connections(port))


class PostgreSQL(Server):
    def __init__(self):
        folder, port = scratch_folder("postgresql"), free_port()
        self._address = ["--host=127.0.0.1", f"--port={port}", "--username=sealboard"]
        self._server_url = f"postgresql://sealboard@127.0.0.1:{port}"
        self.url = f"{self._server_url}/postgres"
        options = {"cwd": folder}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            nobody = pwd.getpwnam("nobody")
            os.chown(folder, nobody.pw_uid, nobody.pw_gid)
            options |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        initdb = ["--username=sealboard", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync"]
        subprocess.run([program("initdb"), *initdb, "data"], check=True, stdout=subprocess.DEVNULL, **options)
        super().__init__(
            [program("postgres"), "-D", "data", "-h", "127.0.0.1", "-p", port, "-k", "", "-c", "fsync=off"],
            folder / "postgresql.log",
            ready=lambda: subprocess.run([program("pg_isready"), "--quiet", *self._address]).returncode == 0,
            stop_signal=signal.SIGINT,
            **options,
        )

    def new_database(self):
        """The URL of an empty database."""
        name = f"test_{os.urandom(4).hex()}"
        subprocess.run([program("createdb"), *self._address, name], check=True, timeout=60)
        return f"{self._server_url}/{name}"
