"""Whom the daemons let in over TCP, and what they make of peers of other releases."""

import hashlib
import re
import struct
import sys

import pytest

from harness import PATIENCE, wait_for
from hosts import TWO_NODES, network  # noqa: F401
from real_site import exercise

ONE_NODE = TWO_NODES.replace("n[1-2]", "n1")
MUNGE = "AuthType=auth/munge\nSlurmUser=bin\n"
OLD_STYLE = """
ControlMachine=rack02
ControlAddr=10.7.1.2
BackupController=rack01
BackupAddr=10.7.1.1
AuthType=auth/munge
CryptoType=crypto/munge
SlurmUser=bin
SlurmctldPort=7817
SlurmdPort=7818
StateSaveLocation=/cluster/state/slurm
SelectType=select/cons_res
NodeName=rack0[1-3] NodeAddr=10.7.2.[11-13] Procs=8 RealMemory=1600 State=UNKNOWN
PartitionName=all Nodes=rack0[1-3] Default=YES MaxTime=INFINITE State=UP
"""


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, *parts):
    """One field of a Protocol Buffer: a number, or bytes."""
    if parts and isinstance(parts[0], int):
        return varint(number << 3) + varint(parts[0])
    value = b"".join(parts)
    return varint(number << 3 | 2) + varint(len(value)) + value


def hello(*more):
    return field(1, 1) + field(2, field(2, b"guest"), field(3, b"one"), *more)


def show_cluster(client, uid):
    return field(1, 1) + field(4, field(1, client), field(2, uid), field(5, field(7)))


class Peer:
    """OpenSSL's own client or server in place of a daemon. Without a key, it is as under MUNGE."""

    def __init__(self, host, key, listens=False):
        identity = "bulkhead-key" if key else "bulkhead-munge"
        secret = hashlib.sha256(f"{identity}\n{key.strip()}".encode()).hexdigest()
        role = ["s_server", "-nocert", "-accept", "6817"] if listens else [
            "s_client", "-connect", "head:6817"]
        self.process = host.spawn("timeout", PATIENCE, "openssl", *role, "-quiet", "-tls1_3",
                                  "-psk", secret, "-psk_identity", identity, text=False)

    def send(self, *frames):
        self.process.stdin.write(b"".join(struct.pack("!I", len(each)) + each for each in frames))
        self.process.stdin.flush()

    def receive(self):
        """The next frame that is no heartbeat, or None at the end."""
        while header := self.process.stdout.read(4):
            if frame := self.process.stdout.read(*struct.unpack("!I", header)):
                return frame
        return None

    def greet(self, greeting):
        self.send(greeting.encode())
        return self.receive().decode()


@pytest.fixture
def head(network):
    network.configure(ONE_NODE)
    return network.add_host("head")


def serve(head):
    head.start_controller()
    head.await_log("controller", "registered with cluster")


def test_a_key_must_be_private_and_a_cluster_needs_one_or_munge(network, head):
    assert network.key.stat().st_mode & 0o777 == 0o600
    assert "exists already" in head.refusal("bulkhead", "keygen", "--conf", network.conf)
    agent = ("bulkhead", "agent", "--conf", network.conf)
    network.key.chmod(0o640)
    assert "chmod 600" in head.refusal(*agent)
    network.key.chmod(0o600)
    network.key.write_text("short\n")
    assert "must hold 32" in head.refusal(*agent)
    network.key.unlink()
    for command in (agent, ("bulkhead", "controller", "--conf", network.conf)):
        assert f"bulkhead keygen {network.key}" in head.refusal(*command)


def test_a_peer_without_the_key_is_refused_and_cannot_keep_members_out(network, head):
    serve(head)
    stranger = network.add_host("stranger")
    stranger.run("bulkhead", "keygen", "other.key")
    stranger.start_agent("--node", "n1", "--key", network.work / "other.key")
    stranger.await_log("agent", "different cluster keys")
    head.await_log("controller", f"from {stranger.address}: the two hosts have different")
    stranger.stop("agent")
    assert Peer(stranger, "").receive() is None
    assert head.node_states()["n1"] != "idle"

    crowd = stranger.spawn(sys.executable, "-c", """if True:
        import socket, struct, sys
        plain = socket.create_connection(("head", 6817))
        plain.sendall(struct.pack("!I", 6) + b"\\x12\\x04\\x0a\\x02n1")
        idle = [socket.create_connection(("head", 6817)) for _ in range(700)]
        print(len(idle), flush=True)
        print(idle[0].recv(1), flush=True)
        sys.stdin.read()""")
    assert crowd.stdout.readline() == "700\n"
    network.add_host("n1").start_agent()
    head.await_nodes()
    assert crowd.stdout.readline() == "b''\n"


def test_munge_admits_only_root_and_slurm_user_and_only_for_their_own_connection(network, head):
    network.configure(ONE_NODE + MUNGE)
    node = network.add_host("n1")
    for host in (head, node):
        host.start_munged()
    credential = {user: node.run("munge", "-s", "text", user=user).strip()
                  for user in ("nobody", "root")}
    impostor = Peer(head, "", listens=True)
    node.start_agent()
    assert impostor.receive().startswith(b"bulkhead 1 1 MUNGE:")
    impostor.send(f"bulkhead 1 1 {credential['nobody']}".encode())
    node.await_log("agent", "neither root nor SlurmUser")
    impostor.process.terminate()
    wait_for(lambda: "openssl" not in head.processes().values(), "the port to be free")

    head.run("chown", "bin", "/var/lib/bulkhead")
    head.start_controller(user="bin")
    node.await_nodes()
    fresh = node.run("munge", "-s", "text", user="nobody").strip()
    assert "neither root nor SlurmUser" in Peer(node, "").greet(f"bulkhead 1 1 {fresh}")
    assert "another connection" in Peer(node, "").greet(f"bulkhead 1 1 {credential['root']}")
    assert "no MUNGE credential" in Peer(node, "").greet("bulkhead 1 1")
    flood = Peer(node, "")
    flood.send(b"x" * 3000)
    assert flood.receive() is None


def test_a_controller_serves_a_later_agent_and_refuses_one_that_is_too_new(network, head):
    serve(head)
    key = network.key.read_text()
    assert re.match("refused protocol versions 7 to 9 and 1 to 1 have none in common",
                    Peer(head, key).greet("bulkhead 7 9"))
    later = Peer(head, key)
    assert later.greet("bulkhead 1 9  more words").split() == ["bulkhead", "1", "1"]
    later.send(hello(field(99, b"new field")), field(1, 9) + field(99, b"new message"),
               show_cluster(1, 0))
    directions, welcome, reply = (later.receive() for _ in range(3))
    assert b"head" in directions and b"test" in welcome and b"main" in reply
    assert "passing over messages from guest" in head.log("controller")


def test_an_agent_follows_a_later_controller(network, head):
    later = Peer(head, network.key.read_text(), listens=True)
    login = network.add_host("login")
    login.start_agent()
    assert later.receive().split() == [b"bulkhead", b"1", b"1"]
    later.send(b"bulkhead 1 9", field(1, 5) + field(99, b"new message"),
               field(1, 5) + field(2, field(1, b"future"), field(99, b"new field")))
    login.await_log("agent", "registered with cluster future")


def test_one_users_listings_do_not_hold_up_anothers(network, head):
    serve(head)
    agent = Peer(head, network.key.read_text())
    agent.greet("bulkhead 1 1")
    # Once both users are known, nothing waits for the system's directory.
    agent.send(hello(), show_cluster(1, 0), show_cluster(2, 1))
    for _ in range(4):
        agent.receive()
    other = 0x0FFFFFFF
    agent.send(*(show_cluster(client, 0) for client in range(10, 110)), show_cluster(other, 1))
    replies = [agent.receive() for _ in range(101)]
    assert all(b"main" in reply for reply in replies)
    assert [field(1, other) in reply[:20] for reply in replies].index(True) < 10


def test_a_request_that_would_keep_the_store_busy_is_refused(cluster):
    job = cluster.submit("true", "--hold")
    assert cluster.submit("true", "--dependency=afterany" + f":{job}" * 5000)
    for command in (("sbatch", "--wrap", "true", "--dependency=afterany" + f":{job}" * 5001),
                    ("scontrol", "update", f"JobId={job}", "Dependency=afterany" + f":{job}" * 5001)):
        assert "at most 5000 jobs" in cluster.refusal(*command)


def test_a_standby_holds_its_port_and_agents_need_no_dns_to_come_back(network):
    (network.directory / "shared").mkdir()
    conf = ONE_NODE + f"SlurmctldHost=spare\nStateSaveLocation={network.directory}/shared\n"
    login = network.start(conf, logins=["login"])
    spare = network["spare"]
    spare.await_log("controller", "standing by")
    squat = "import socket; socket.create_server(('', 6817))"
    assert "in use" in spare.refusal("/usr/bin/python3", "-c", squat, user="nobody")

    spare.stop("controller")
    network.hosts_file.write_text("127.0.0.1 localhost\n")
    network["head"].stop("controller")
    network["head"].start_controller()
    assert login.complete("hostname") == "n1\n"


def test_a_user_on_another_host_cannot_read_or_cancel_a_job(network):
    login = network.start(ONE_NODE, logins=["login"])
    job = login.start("echo secret", user="daemon")
    assert "secret" in login.run("scontrol", "write", "batch_script", job, "-", user="daemon")
    for command in (("scontrol", "write", "batch_script", job, "-"), ("scancel", job)):
        result = network["n1"].attempt(*command, user="nobody", env={"USER": "daemon"})
        assert "denied" in result.stderr and "secret" not in result.stdout
    login.release()
    assert login.await_end(job) == "COMPLETED"
    assert login.field(job, "User") == "daemon"


def test_a_configuration_in_the_old_style_runs_with_munge_and_its_backup(network):
    conf = network.work / "site.conf"
    conf.write_text(OLD_STYLE)
    said = []
    exercise(network, conf, said.append)
    assert said[-1] == "its jobs have finished, and new ones have run on 3 nodes"
