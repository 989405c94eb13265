"""A cluster of several hosts with two controllers, on PostgreSQL or on a shared directory."""

import contextlib
import itertools
import os
import sys

import pytest

from harness import PATIENCE, read_process_file, wait_for
from postgres import USER, Postgres

CONF = """
ClusterName=test
SlurmctldHost=first
SlurmctldHost=second
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=100
KillWait=2
NodeName=n[1-{nodes}] CPUs=4 RealMemory=4000
PartitionName=main Nodes=ALL Default=YES
"""
# mount(8) cannot reach into another namespace. The calls are open_tree and move_mount.
COPY_MOUNT = """
import ctypes, os, sys
libc, path = ctypes.CDLL(None, use_errno=True), sys.argv[1].encode()
tree = libc.syscall(428, -100, path, 1)
namespace = os.open(f"/proc/{sys.argv[2]}/ns/mnt", os.O_RDONLY)
if tree < 0 or libc.setns(namespace, 0) or libc.syscall(429, tree, b"", -100, path, 4):
    sys.exit(os.strerror(ctypes.get_errno()))
"""
# The server itself notes which host writes in which epoch.
WATCH_WRITERS = """
CREATE TABLE writers (epoch bigint, host inet, PRIMARY KEY (epoch, host));
CREATE FUNCTION note_writer() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
  INSERT INTO writers SELECT epoch, inet_client_addr() FROM leader ON CONFLICT DO NOTHING;
  RETURN NULL;
END $$;
""" + "".join(f"CREATE TRIGGER noting AFTER INSERT OR UPDATE OR DELETE ON {table}"
              " EXECUTE FUNCTION note_writer();" for table in ("jobs", "steps", "nodes"))


def send(pid, number):
    with contextlib.suppress(ProcessLookupError):
        os.kill(pid, number)


def mount_small_disk(host, path, size, owner="root"):
    host.run("mkdir", "-p", path)
    host.run("sh", "-ec", f'mount -t tmpfs -o size={size},mode=700 none "$0"; chown {owner} "$0"',
             path)


def is_listening(host):
    tables = "".join(read_process_file(host.holder.pid, f"net/{name}") for name in ("tcp", "tcp6"))
    return any(row[1].endswith(f":{6817:X}") and row[3] == "0A"
               for row in map(str.split, tables.splitlines()))


class TwinSite:
    def __init__(self, network, store):
        self.network = network
        self.first, self.second = network.add_host("first"), network.add_host("second")
        self.postgres = self.connection = None
        self._comments = itertools.count()
        if store == "postgres":
            self.store_host = network.add_host("db")
            directory = network.directory / "postgres"
            self.store_disk = directory / "data"
            mount_small_disk(self.store_host, self.store_disk, "80m", USER)
            enter = ["nsenter", "-n", "-m", "-t", self.store_host.holder.pid]
            self.postgres = Postgres(directory, enter, self.store_host.address)
            self.connection = self.postgres.new_store()
            self.setting = f'PostgresConnection="{self.connection}"\n'
        else:
            self.store_host, self.store_disk = self.first, network.directory / "shared"
            mount_small_disk(self.first, self.store_disk, "16m")
            shared = self.first.attempt(sys.executable, "-c", COPY_MOUNT, self.store_disk,
                                        self.second.holder.pid)
            if shared.returncode != 0:
                pytest.skip(f"needs to share a mount between namespaces: {shared.stderr}")
            self.setting = f"StateSaveLocation={self.store_disk}\n"

    def conf(self, nodes=1, cpus=4):
        return CONF.format(nodes=nodes).replace("CPUs=4", f"CPUs={cpus}") + self.setting

    def start(self, nodes=1, settings="", cpus=4):
        self.nodes = [self.network.add_host(f"n{number + 1}") for number in range(nodes)]
        for node in self.nodes:
            mount_small_disk(node, self.spool(node), "1m")
        self.login = self.network.start(self.conf(nodes, cpus) + settings, logins=["login"])
        self.login.environment["BULKHEAD_RETRY_SECONDS"] = str(PATIENCE)
        if self.postgres:
            self.query(WATCH_WRITERS)
        return self.login

    def spool(self, node):
        return f"/var/lib/bulkhead/nodes/{node.name}/spool"

    def query(self, sql):
        return self.store_host.run(*self.postgres.psql(self.connection), "-c", sql).strip()

    def other(self, controller):
        return self.second if controller is self.first else self.first

    def await_leader(self):
        """Returns it, when the other stands by."""
        def find():
            if self.login.attempt("scontrol", "ping").stdout.count(" is UP") != 2:
                return None
            leaders = [host for host in (self.first, self.second) if is_listening(host)]
            return len(leaders) == 1 and leaders[0]

        return wait_for(find, "a leader and a standby")

    def restart_as_standby(self, controller):
        before = controller.log("controller").count("standing by")
        controller.start_controller()
        # On a loaded machine, the other may have lost the lease meanwhile.
        wait_for(lambda: controller.log("controller").count("standing by") > before
                 or is_listening(controller), f"{controller.name} to stand by")

    def await_commit(self):
        change = ["scontrol", "update", "NodeName=n1", f"Comment={next(self._comments)}"]
        wait_for(lambda: self.login.attempt(*change).returncode == 0, "a change to be taken")

    @contextlib.contextmanager
    def full_disk(self, host, path):
        assert "No space" in host.refusal("dd", "if=/dev/zero", f"of={path}/filler", "bs=64k")
        yield
        host.run("rm", "-f", f"{path}/filler")

    def check_one_writer_for_each_epoch(self):
        if self.postgres:
            most = "SELECT count(*) FROM writers GROUP BY epoch ORDER BY 1 DESC LIMIT 1"
            assert self.query(most) == "1"

    def close(self):
        if self.postgres:
            self.postgres.stop()


@pytest.fixture(params=["postgres", "shared"])
def twins(network, request):
    """Not started yet."""
    site = TwinSite(network, request.param)
    yield site
    site.close()
