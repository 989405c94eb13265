"""A real controller in a network namespace of its own, with stand-ins for its agents."""
import contextlib
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

PROGRAMS = Path(os.environ.get("BULKHEAD_BIN", Path(__file__).resolve().parent.parent / "build/bin"))
CONF = """
ClusterName=bench
SlurmctldHost=head(127.0.0.1)
{more}
DefMemPerNode=NONE
NodeName=n[1-{nodes}] CPUs=64 RealMemory=256000
PartitionName=main Nodes=ALL Default=YES
"""


def restart_in_namespace() -> None:
    """The script runs again, with --inside."""
    as_root = [] if os.geteuid() == 0 else ["--map-root-user"]
    os.execvp("unshare", ["unshare", *as_root, "--net", "--uts", "sh", "-ec",
                          'hostname head; ip link set lo up; exec "$@" --inside', "-",
                          sys.executable, *sys.argv])


def run(program: str, *arguments: str) -> str:
    return subprocess.check_output([str(PROGRAMS / program), *arguments], text=True)


@contextlib.contextmanager
def running(log: Path, program: str, *arguments: str) -> Iterator["subprocess.Popen[str]"]:
    with log.open("w") as errors, subprocess.Popen([str(PROGRAMS / program), *arguments], text=True,
                                                   stdout=subprocess.PIPE, stderr=errors) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextlib.contextmanager
def controller_of(directory: Path, nodes: int, more: str = "") -> Iterator["subprocess.Popen[str]"]:
    conf, log = directory / "slurm.conf", directory / "log"
    conf.write_text(CONF.format(nodes=nodes, more=more))
    os.environ["BULKHEAD_STATE"] = str(directory / "state")
    run("bulkhead", "keygen", str(directory / "bulkhead.key"))
    with running(log, "bulkhead", "controller", "--conf", str(conf)) as controller:
        while "registered with" not in log.read_text():
            if controller.poll() is not None:
                sys.exit(log.read_text())
            time.sleep(0.02)
        yield controller


@contextlib.contextmanager
def agents_of(directory: Path, nodes: int, steps: int = 0) -> Iterator["subprocess.Popen[str]"]:
    """They run so many steps in each job."""
    with running(directory / "agents", "bulkhead-stand-ins", str(directory / "bulkhead.key"), "6817",
                 str(nodes), str(steps)) as agents:
        time_of("welcomed", agents)
        await_idle(nodes)
        yield agents


def time_of(event: str, agents: "subprocess.Popen[str]") -> float:
    assert agents.stdout is not None
    words = agents.stdout.readline().split()
    if words[:1] != [event]:
        sys.exit(f"the stand-ins said {words}, not {event}")
    return float(words[1])


def await_idle(nodes: int) -> None:
    while run("sinfo", "-h", "-t", "idle", "-o", "%T %D").split() != ["idle", str(nodes)]:
        time.sleep(0.02)
