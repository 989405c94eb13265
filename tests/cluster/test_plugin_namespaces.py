"""The plugin under namespace/linux, where only the extern step's slurmstepd is on the host."""

import json
import subprocess
from pathlib import Path

import pytest

from cgroups import is_v2
from harness import PATIENCE, wait_for
from mpi_programs import build

pytestmark = pytest.mark.root

EXTERN_STEP = 0xFFFFFFFC


@pytest.mark.parametrize("own_users", [False, True], ids=["pid", "pid-and-user"])
def test_steps_in_the_jobs_namespaces_are_isolated_and_watched(
        namespaces, memory_cgroup, site, programs, public_directory, own_users):
    module = programs.parent / "lib/bulkhead_spank.so"
    if not module.exists():
        pytest.skip("needs the plugin, which is built where Slurm's headers are")
    stepd = build(public_directory / "stepd", "cc", "stepd.c", "-rdynamic", "-ldl")
    settings = [f"run={site.directory}/run", f"records={site.directory}/records", "scontrol=/bin/true",
                f"timeout={PATIENCE}", "on_fault=fail"]
    (memory_cgroup / "job_7").mkdir()
    for parent in (memory_cgroup, memory_cgroup / "job_7") if is_v2() else ():
        (parent / "cgroup.subtree_control").write_text("+memory")

    def step(number, name, line):
        cgroup = memory_cgroup / f"job_7/step_{name}"
        cgroup.mkdir()
        return stepd, module, number, cgroup, line, *settings

    extern = site.spawn(*step(EXTERN_STEP, "extern", "echo ready; exec cat"))
    assert extern.stdout.readline() == "ready\n", extern.communicate()[1]
    holder = site.spawn("unshare", "--pid", "--kill-child", "--mount-proc",
                        *(["unshare", "--user", "--mount"] if own_users else []),
                        "sh", "-c", "echo ready; exec cat")
    assert holder.stdout.readline() == "ready\n", holder.communicate()[1]
    first = int(subprocess.check_output(["pgrep", "-P", str(holder.pid)]))
    for kind in ("uid", "gid") if own_users else ():
        Path(f"/proc/{first}/{kind}_map").write_text(Path(f"/proc/self/{kind}_map").read_text())
    enter = ["nsenter", "-t", first, "--pid", "--mount", *(["--user"] if own_users else [])]

    filled = site.attempt(*enter, *step(0, "0", "ls /dev/shm; head -c 20M /dev/zero >/dev/shm/left"))
    assert (filled.returncode, filled.stdout, filled.stderr) == (0, "", "")
    assert site.run(*enter, *step(1, "1", "ls /dev/shm; cat /proc/1/comm")) == "left\ncat\n"
    assert not Path("/dev/shm/left").exists()
    holder.communicate(timeout=PATIENCE)
    extern.communicate(timeout=PATIENCE)
    wait_for(lambda: not list(site.directory.glob("run/job.*")), "the watcher to end")

    [path] = [each for each in (site.directory / "records").rglob("*") if each.is_file()]
    record = json.loads(path.read_text())
    assert [text for text in record["warnings"] if "AdminComment" not in text] == []
    assert {"guard", "ipc_namespace", "private_shm"} <= set(record["guarantees"])
    assert [each["step"] for each in record["steps"]] == ["0", "1", "extern"]
    assert record["steps"][0]["max_rss_bytes"] >= 20 << 20
    assert [(each["kind"], each["count"]) for each in record["leftovers"]] == [("shm_files", 1)]
