"""The four node incidents, replayed through commands that Slurm and Bulkhead both have.

Each replay returns what it saw. As a program, with "slurm", "plugin" or "bulkhead", this prints them
as JSON.
"""

import json
import re
import sys
import time
from contextlib import contextmanager
from pathlib import Path

from guest import (IS_V2, PUBLIC, SCRATCH, data_file, drop_caches, dying_cgroups, meminfo_mb, new_cluster,
                   node_conf, pinned, shell, swap)
from harness import UNFINISHED, kill, wait_for

HOLD = 25  # seconds for which a thrasher goes on, unless it is stopped
SETTLE = 20  # seconds that dead cgroups get to go
CGROUP_CONF = "ConstrainRAMSpace=yes\nConstrainSwapSpace=no\n"


def submit(cluster, script, *options):
    return cluster.submit(script, *options, user="nobody")


def outcome(cluster, job):
    def ended():
        time.sleep(0.5)  # asking costs much of an emulated CPU
        text = cluster.run("scontrol", "-o", "show", "job", job)
        return re.search(r"JobState=(\S+)", text)[1] not in UNFINISHED and text

    text = wait_for(ended, f"job {job} to end")
    minutes, seconds = re.search(r"RunTime=\d+:(\d+):(\d+)", text).groups()
    lines = cluster.output(job).splitlines()
    return {"job": job, "state": re.search(r"JobState=(\S+)", text)[1],
            "seconds": 60 * int(minutes) + int(seconds), "last_line": (lines or [""])[-1],
            "told": "\n".join(line for line in lines if "bulkhead: " in line)}


def dead_cgroups(cluster, settled=3):
    drop_caches()
    before = dying_cgroups()
    task = f"sh -c 'misbehave scribble {SCRATCH}; misbehave scribble /dev/shm'"
    seen = outcome(cluster, submit(cluster, f"for i in $(seq 10); do srun -O -n4 {task}; done", "--mem=400"))
    deadline = time.monotonic() + SETTLE
    while dying_cgroups() - before > settled and time.monotonic() < deadline:
        time.sleep(0.5)
    seen["dead_cgroups"] = max(0, dying_cgroups() - before)
    shell(f"rm -f /dev/shm/misbehave.* {SCRATCH}/misbehave.*")
    return seen


def thrash(cluster):
    return outcome(cluster, submit(cluster, f"misbehave thrash 112 {data_file('hot', 64)} 8 {HOLD}"))


def swap_thrash(cluster):
    with swap():
        return outcome(cluster, submit(cluster, f"misbehave churn 140 8 {HOLD}"))


def full_node_thrash(cluster):
    everything = meminfo_mb("MemTotal")
    neighbour, big = data_file("neighbour", 16), data_file("big", 192)
    with pinned(everything // 4):
        drop_caches()
        heap = meminfo_mb("MemAvailable") - 110
        job = submit(cluster, f"misbehave thrash {heap} {big} 8 {HOLD}", f"--mem={everything}")
        probe = shell(f"misbehave probe {neighbour} 12")
        return outcome(cluster, job) | {"neighbour_ms": float(re.search(r"median (\S+)", probe)[1])}


def full_node_hog(cluster):
    everything = meminfo_mb("MemTotal")
    with pinned(everything // 4):
        shell("dmesg -C")
        seen = outcome(cluster, submit(cluster, f"misbehave hog {everything * 9 // 10} 0", f"--mem={everything}"))
    return seen | {"node_ran_out": "CONSTRAINT_NONE" in shell("dmesg")}


def leftovers(cluster):
    def lines(kind):
        return len(Path(f"/proc/sysvipc/{kind}").read_text().splitlines()) - 1

    seen = outcome(cluster, submit(cluster, "srun misbehave leave-ipc 10 4096; misbehave daemonize 600;"
                                            "misbehave fill /dev/shm/misbehave.0 40"))
    files = [path for folder in ("/dev/shm", "/dev/mqueue") for path in Path(folder).glob("misbehave.*")]
    seen["objects_left"] = sum(map(lines, ("shm", "sem", "msg"))) + len(files)
    outcome(cluster, submit(cluster, "misbehave leave-ipc 4096 4"))
    seen["next_job"] = outcome(cluster, submit(cluster, "misbehave leave-ipc 1 4"))["state"]
    shell("ipcrm -a; rm -f /dev/shm/misbehave.* /dev/mqueue/misbehave.*")
    return seen


def start_bulkhead(cluster):
    (cluster.directory / "cgroup.conf").write_text(CGROUP_CONF)
    cluster.up(conf=node_conf())


@contextmanager
def slurm(cluster, with_plugin, settings=""):
    home = cluster.directory
    (home / "cgroup.conf").write_text(CGROUP_CONF + f"IgnoreSystemd=yes\nCgroupPlugin=cgroup/v{2 if IS_V2 else 1}\n")
    if with_plugin:
        (home / "plugstack.conf").write_text(
            f"required {PUBLIC}/lib/bulkhead_spank.so records={home}/records timeout=200\n")
    conf = cluster.configure(node_conf(f"""
SlurmctldHost=guest
SlurmUser=root
MailProg=/bin/true
StateSaveLocation={home}/slurm
SlurmdSpoolDir={home}/spool
SlurmctldPidFile={home}/slurmctld.pid
SlurmdPidFile={home}/slurmd.pid
SlurmctldLogFile={home}/slurm.log
SlurmdLogFile={home}/slurm.log
ProctrackType=proctrack/cgroup
TaskPlugin=task/cgroup
JobAcctGatherType=jobacct_gather/cgroup
MessageTimeout=60
SchedulerParameters=batch_sched_delay=0
{settings}"""))
    cluster.environment |= {"SLURM_CONF": str(conf), "PATH": cluster.environment["PATH"].split(":", 1)[1]}
    cluster.attempt("sh", "-ec", f"""exec >>{home}/slurm.log 2>&1
        mkdir -p /run/munge {home}/spool
        head -c 128 /dev/urandom >{home}/munge.key; chmod 600 {home}/munge.key
        munged --force --key-file={home}/munge.key --pid-file={home}/munged.pid
        if [ -e /sys/fs/cgroup/cgroup.procs ]; then  # what systemd would have done
            mkdir -p /sys/fs/cgroup/system.slice
            echo +cpuset +cpu +memory +pids >/sys/fs/cgroup/system.slice/cgroup.subtree_control
        fi
        slurmctld -i
        slurmd""", env={"BULKHEAD_STATE": ""})
    try:
        wait_for(lambda: cluster.attempt("sinfo", "-ho", "%T").stdout == "idle\n", "Slurm's node")
        yield
    finally:
        print((home / "slurm.log").read_text()[-4000:], file=sys.stderr)
        for pid_file in home.glob("*.pid"):
            kill(int(pid_file.read_text()))
        cluster.environment["PATH"] = f"{PUBLIC}/bin:{cluster.environment['PATH']}"


def replay_all(cluster):
    replays = (dead_cgroups, thrash, swap_thrash, full_node_thrash, full_node_hog, leftovers)
    print(json.dumps({replay.__name__: replay(cluster) for replay in replays}), flush=True)


if __name__ == "__main__":
    shell("swapoff -a")
    with new_cluster() as replayed:
        if sys.argv[1] == "bulkhead":
            start_bulkhead(replayed)
            replay_all(replayed)
        else:
            with slurm(replayed, sys.argv[1] == "plugin"):
                replay_all(replayed)
