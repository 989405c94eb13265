"""What the daemons say to systemd, heard by a stand-in."""

import os
import socket
import subprocess

import pytest

from installing import PATIENCE, Cluster, wait_for


@pytest.fixture
def site(programs, work):
    """A cluster that knows its configuration, and is down."""
    cluster = Cluster(programs, work)
    try:
        cluster.up(conf="NodeName=n1\nPartitionName=main Nodes=ALL Default=YES\n")
        cluster.down()
        yield cluster
    finally:
        cluster.close()


def start(site, daemon, address):
    """Returns the daemon and its journal, once it has said that it is ready."""
    journal = site.directory / f"{daemon}.journal"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager, journal.open("w") as stream:
        manager.bind(address.replace("@", "\0"))
        manager.settimeout(PATIENCE)
        identity = os.fstat(stream.fileno())
        variables = {"NOTIFY_SOCKET": address,
                     "JOURNAL_STREAM": f"{identity.st_dev}:{identity.st_ino}"}
        process = subprocess.Popen(["bulkhead", daemon], stderr=stream,
                                   env=site.environment | variables)
        assert manager.recv(100) == b"READY=1"
    return process, journal


def test_the_daemons_say_when_they_are_ready_and_log_for_the_journal(site):
    # Booting a node must not wait for the controller's host.
    agent, journal = start(site, "agent", f"@{site.directory}")
    controller, _ = start(site, "controller", str(site.directory / "notify"))
    assert site.complete("echo done") == "done\n"
    controller.terminate()
    assert controller.wait(PATIENCE) == 0
    wait_for(lambda: "\n<4>lost the controller" in journal.read_text(), "the agent's warning")
    assert all(line[:3] in ("<3>", "<4>", "<6>") for line in journal.read_text().splitlines())
    agent.terminate()
    assert agent.wait(PATIENCE) == 0


def test_enable_refuses_what_it_cannot_do(programs, work):
    site = Cluster(programs, work)
    assert "takes no command" in site.refusal("bulkhead", "up", "--enable", "--", "true")
    assert "--keep-jobs" in site.refusal("bulkhead", "down", "--disable", "--keep-jobs")
