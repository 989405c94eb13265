"""Finds a process's cgroups, on version 1 or 2."""

from pathlib import Path

ROOT = Path("/sys/fs/cgroup")


def is_v2():
    return (ROOT / "cgroup.controllers").exists()


def cgroup_of(pid, controller):
    for line in Path(f"/proc/{pid}/cgroup").read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        if ("" if is_v2() else controller) in controllers.split(","):
            return ROOT / controllers / path.lstrip("/")
    raise LookupError(f"process {pid} is in no {controller} cgroup")


def job_cgroup_of(pid, controller):
    cgroup = cgroup_of(pid, controller)
    return next(each for each in (cgroup, *cgroup.parents) if each.parent.name == "jobs")


def memory_limit_file(cgroup):
    return cgroup / ("memory.max" if is_v2() else "memory.limit_in_bytes")
