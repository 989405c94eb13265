"""The virtual machine, as tests inside it see it."""

import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[2] / "cluster"))
from harness import Cluster

assert os.uname().nodename == "guest", "this exhausts memory: run it under scripts/guest-run"

PUBLIC = Path(os.environ["BULKHEAD_GUEST"])
SCRATCH = Path("/scratch")
IS_V2 = Path("/sys/fs/cgroup/cgroup.controllers").exists()
MB = 1 << 20


def shell(line):
    path = f"{PUBLIC}:/usr/sbin:/usr/bin:/sbin:/bin"
    return subprocess.run(line, shell=True, check=True, text=True, stdout=subprocess.PIPE,
                          env={"PATH": path}, cwd=SCRATCH).stdout


def field(path, key):
    lines = [line.split() for line in Path(path).read_text().splitlines()]
    return next(int(words[1]) for words in lines if words[0].rstrip(":") == key)


def meminfo_mb(key):
    return field("/proc/meminfo", key) // 1024


def dying_cgroups():
    if IS_V2:
        return field("/sys/fs/cgroup/cgroup.stat", "nr_dying_descendants")
    [count] = [line.split()[2] for line in open("/proc/cgroups") if line.startswith("memory")]
    return int(count) - len(list(os.walk("/sys/fs/cgroup/memory")))


def data_file(name, megabytes):
    """A file on the disk, none of which is in the cache."""
    path = SCRATCH / name
    if not path.exists():
        shell(f"misbehave fill {path} {megabytes}")
    shell(f"dd if={path} iflag=nocache count=0 status=none")
    return path


def drop_caches():
    shell("sync; echo 3 >/proc/sys/vm/drop_caches")


@contextmanager
def swap():
    shell("swapon /dev/vdb")
    try:
        yield
    finally:
        shell("swapoff /dev/vdb")


@contextmanager
def pinned(megabytes):
    """Memory held as a file system's daemon holds it."""
    with subprocess.Popen([PUBLIC / "misbehave", "pin", str(megabytes), "3600"], text=True,
                          stdout=subprocess.PIPE) as daemon:
        try:
            assert daemon.stdout.readline() == "pinned\n"
            yield
        finally:
            daemon.kill()


def node_conf(settings=""):
    return f"""
ClusterName=guest
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
DefMemPerNode=128
SlurmdParameters=config_overrides
NodeName=guest CPUs=8 RealMemory={meminfo_mb("MemTotal")}
PartitionName=main Nodes=guest Default=YES
{settings}
"""


@contextmanager
def new_cluster():
    """Not started yet. Its files are in memory, so that a thrashed disk does not slow the tests."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as directory:
        os.chmod(directory, 0o755)
        cluster = Cluster(PUBLIC / "bin", Path(directory))
        cluster.environment["PATH"] += f":{PUBLIC}"
        yield cluster
        cluster.close()
