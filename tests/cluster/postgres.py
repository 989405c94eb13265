"""A throw-away PostgreSQL server, which runs as an ordinary user."""

import itertools
import os
import pwd
import signal
import subprocess
from pathlib import Path

import pytest

from harness import PATIENCE, as_user, read_process_file, wait_for

USER = "nobody"
PASSWORD = "s3cr3t-word"
# Whoever can reach the socket's directory may be the superuser; the cluster needs its password.
ACCESS = "local all postgres trust\nlocal all all scram-sha-256\nhost all all all scram-sha-256\n"
SETTINGS = "fsync=off shared_buffers=16MB autovacuum=off max_wal_size=24MB"

on_both_stores = pytest.mark.parametrize("site", ["sqlite", "postgres"], indirect=True)
on_postgres = pytest.mark.parametrize("site", ["postgres"], indirect=True)


def find_server_programs():
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    if not found:
        pytest.skip("needs a PostgreSQL server")
    return found[-1].parent


class Postgres:
    def __init__(self, directory, enter=(), address=None):
        """With an address, it also listens there, in the namespace that `enter` leads into."""
        self.directory = directory
        self._programs = find_server_programs()
        self._enter = [str(word) for word in enter]
        self._address = address
        self._as_owner = []
        self._server = None
        self._stores = itertools.count()
        directory.mkdir(exist_ok=True)
        directory.chmod(0o755)
        if os.geteuid() == 0:
            os.chown(directory, pwd.getpwnam(USER).pw_uid, -1)
            self._as_owner = [*as_user(USER), "--pdeathsig=KILL"]
        subprocess.run([*self._enter, *self._as_owner, self._programs / "initdb", "-D",
                        directory / "data", "-N", "-U", "postgres", "--no-locale", "-A", "trust",
                        "--wal-segsize=1"],
                       cwd="/", check=True, stdout=subprocess.DEVNULL)
        (directory / "access").write_text(ACCESS)
        (directory / "access").chmod(0o644)
        self.start()
        self.query(f"CREATE ROLE bulkhead LOGIN PASSWORD '{PASSWORD}'")

    def start(self):
        settings = [f"--{setting}" for setting in SETTINGS.split()]
        with open(self.directory / "log", "a") as log:
            self._server = subprocess.Popen(
                [*self._enter, *self._as_owner, self._programs / "postgres", "-D",
                 self.directory / "data", "-k", self.directory, "-p", "5432",
                 "-h", self._address or "", f"--hba_file={self.directory}/access", *settings],
                cwd="/", stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        assert self._await_ready(), (self.directory / "log").read_text()

    def _await_ready(self):
        """False if it ends instead."""
        ask = [self._programs / "pg_isready", "-q", "-h", self.directory, "-p", "5432", "-U",
               "postgres"]
        wait_for(lambda: self._server.poll() is not None or subprocess.run(ask).returncode == 0,
                 "PostgreSQL to start")
        return self._server.poll() is None

    def revive(self):
        """A full disk may have stopped it."""
        if not self._await_ready():
            self.start()

    def stop(self, how=signal.SIGINT):
        """SIGQUIT is as a crash: the next start replays the log."""
        self.send(signal.SIGCONT)
        self._server.send_signal(how)
        self._server.wait(PATIENCE)

    def send(self, number):
        """To the server and each of its processes."""
        if self._server.poll() is not None:
            return
        pid = self._server.pid
        os.kill(pid, number)
        for child in read_process_file(pid, f"task/{pid}/children").split():
            try:
                os.kill(int(child), number)
            except ProcessLookupError:
                pass

    def psql(self, connection=None):
        connection = connection or f"host={self.directory} port=5432 user=postgres"
        return [self._programs / "psql", "-XAtq", "-v", "ON_ERROR_STOP=1", connection]

    def query(self, sql, connection=None):
        return subprocess.run([*self.psql(connection), "-c", sql], check=True, text=True,
                              stdout=subprocess.PIPE).stdout.strip()

    def new_store(self):
        """Returns the connection string of an empty schema."""
        schema = f"store{next(self._stores)}"
        self.query(f"CREATE SCHEMA {schema} AUTHORIZATION bulkhead")
        return (f"host={self._address or self.directory} port=5432 dbname=postgres user=bulkhead "
                f"password={PASSWORD} options=-csearch_path={schema}")
