"""Input past a stated limit is refused with its cause, and costs the machine little."""

import socket
import struct

import pytest
from harness import PATIENCE

HUGE = "n[1-9999999999]"
MEGABYTE = 1 << 20
# Far too little to expand a huge list in, so that a missing limit fails instead of thrashing.
FRUGAL = ("prlimit", f"--as={1000 * MEGABYTE}")


def peak_memory_kb(site):
    status = site.run("cat", f"/proc/{site.daemon_pid('controller')}/status")
    return int(status.split("VmHWM:")[1].split()[0])


@pytest.mark.parametrize("line", [
    f"NodeName={HUGE}",
    "NodeName=r[1-9999]n[1-9999]",
    "NodeName=" + ",".join(f"r{rack}n[1-900000]" for rack in range(100)),
    f"PartitionName=wide Nodes={HUGE}",
    f"NodeSet=wide Nodes={HUGE}",
    f"DownNodes={HUGE}",
], ids=lambda line: line[:30])
def test_a_huge_host_list_in_a_configuration(site, line):
    conf = site.configure(f"NodeName=n1\n{line}\n")
    message = site.refusal(*FRUGAL, "bulkhead", "check", conf)
    assert "slurm.conf:2: " in message and "1000000" in message.replace(",", "")


def test_a_huge_host_list_in_every_option_that_takes_one(cluster):
    job = cluster.submit("true", "--hold")
    (cluster.work / "nodes").write_text(HUGE)
    (cluster.work / "job.sh").write_text(f"#!/bin/sh\n#SBATCH -w {HUGE}\n")
    commands = [
        *[command.format(option) for command in ("sbatch {} --wrap=true", "salloc {} true", "srun {} true")
          for option in (f"-w {HUGE}", f"-x {HUGE}", "-F nodes")],
        "sbatch job.sh",
        f"squeue -w {HUGE}",
        f"sinfo -n {HUGE}",
        f"sacct -N {HUGE}",
        f"scancel -w {HUGE}",
        f"scontrol show hostnames {HUGE}",
        f"scontrol show hostlist {HUGE}",
        f"scontrol show hostlistsorted {HUGE}",
        f"scontrol show node {HUGE}",
        f"scontrol update NodeName={HUGE} State=DRAIN Reason=test",
        f"scontrol update JobId={job} ReqNodeList={HUGE}",
        f"scontrol update JobId={job} ExcNodeList={HUGE}",
        f"scontrol update PartitionName=main Nodes={HUGE}",
        f"scontrol create PartitionName=wide Nodes={HUGE}",
        f"scontrol create reservation StartTime=now Duration=5 Users=nobody Nodes={HUGE}",
    ]
    unclear = {}
    for command in commands:
        result = cluster.attempt(*FRUGAL, *command.split())
        message = result.stdout + result.stderr
        if result.returncode <= 0 or not ("1000000" in message or f"value: {HUGE}" in message):
            unclear[command] = result.returncode, message
    assert not unclear
    assert cluster.queue() == [job]
    assert peak_memory_kb(cluster) < 100_000


def test_a_huge_range_of_tasks(cluster):
    array = cluster.submit("true", "--hold", "--array=0-9999")
    for indices in ("0-10000", "1-9999999999", "1-99999999999999999999"):
        message = cluster.refusal(*FRUGAL, "sbatch", f"--array={indices}", "--wrap=true")
        assert "Invalid job array specification" in message
    for command in ("scancel", "scontrol release", "squeue -j", "sacct -j"):
        result = cluster.attempt(*FRUGAL, *command.split(), f"{array}_[1-9999999999]")
        assert result.returncode > 0 and "9999999999" in result.stderr, command
    assert cluster.queue() == [f"{array}_[0-9999]"]


def test_a_script_may_have_four_megabytes(cluster):
    script = "#!/bin/sh\necho whole; exit\n".ljust(4 * MEGABYTE, "\n")
    job = cluster.run("sbatch", "--parsable", stdin=script).strip()
    assert cluster.await_end(job) == "COMPLETED" and cluster.output(job) == "whole\n"
    assert "at most 4 MB" in cluster.refusal("sbatch", stdin=script + "\n")
    assert "at most 4 MB" in cluster.refusal(*FRUGAL, "sbatch", "/dev/zero")


def test_includes_may_be_nested_sixteen_deep(site):
    for depth in range(17):
        (site.work / f"{depth}.conf").write_text(f"Include {depth + 1}.conf\n")
    (site.work / "17.conf").write_text("NodeName=n1\n")
    site.run("bulkhead", "check", "1.conf")
    assert "16.conf:1: includes are nested more than 16" in site.refusal("bulkhead", "check", "0.conf")


def test_includes_that_multiply_or_never_end(site):
    for depth in range(10):
        (site.work / f"{depth}.conf").write_text(f"Include {depth + 1}.conf\n" * 10)
    (site.work / "10.conf").touch()
    assert "more than 1000 includes" in site.refusal(*FRUGAL, "bulkhead", "check", "0.conf")
    endless = site.configure("Include /dev/zero\n")
    assert "slurm.conf:1: " in site.refusal(*FRUGAL, "bulkhead", "check", endless)


def test_a_message_over_the_limit_ends_only_its_own_connection(cluster):
    sockets = [path for path in cluster.state.rglob("*") if path.is_socket()]
    assert sockets
    for path in sockets:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(PATIENCE)
            connection.connect(str(path))
            connection.sendall(struct.pack(">I", 200 * MEGABYTE))
            while connection.recv(4096):
                pass
    assert cluster.complete("echo served") == "served\n"
