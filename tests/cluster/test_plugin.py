"""The plugin in real Slurm. What needs Slurm's cgroups is in tests/guest."""

import errno
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import BLOCK, wait_for
from real_slurm import real_slurm

HOST_IPC = "ipcs | grep -c '^0x'; ls /dev/shm"
OWN_MOUNTS = """
#define _GNU_SOURCE
#include <sched.h>
#include <slurm/spank.h>
#include <sys/mount.h>
SPANK_PLUGIN(own_mounts, 1)
int slurm_spank_task_init_privileged(spank_t spank, int count, char** words) {
  return unshare(CLONE_NEWNS) || mount("none", words[0], "tmpfs", 0, "") ? -1 : 0;
}
"""


@pytest.fixture(scope="module")
def running_slurm(programs, misbehave):
    with real_slurm(programs) as started:
        yield started


@pytest.fixture
def slurm(running_slurm):
    running_slurm.plug()
    (running_slurm.work / "go").unlink(missing_ok=True)
    yield running_slurm
    running_slurm.release()
    running_slurm.await_empty_queue()
    running_slurm.await_no_watcher()
    running_slurm.shell("ipcrm -a; rm -f /dev/shm/*")
    assert "drain" not in running_slurm.run("sinfo", "-ho", "%T")


def record(slurm, job, **how):
    [only] = json.loads(slurm.bulkhead("report", "--json", job, **how))["records"]
    return only


def leftovers(slurm, job):
    return {found["kind"]: found["count"] for found in record(slurm, job)["leftovers"]}


def watcher(slurm):
    return slurm.run("pgrep", "-r", "R,S,D,T", "-o", "bulkhead-watche").strip()


def test_the_module_shows_slurm_only_its_hooks(slurm):
    module = slurm.programs.parent / "lib/bulkhead_spank.so"
    names = subprocess.check_output(["nm", "-Dj", "--defined-only", module], text=True).split()
    assert "slurm_spank_init" in names
    assert all(name.startswith(("slurm_spank_", "plugin_", "spank_plugin_")) for name in names)


def test_steps_share_what_a_neighbour_cannot_see_and_it_goes_with_the_job(slurm):
    neighbour = slurm.start("ipcmk -M 4096; touch /dev/shm/theirs", user="nobody")
    job = slurm.submit("srun misbehave leave-ipc 3 4; echo hello >/dev/shm/note; misbehave daemonize 600;"
                       "srun sh -c 'cat /dev/shm/note; ipcs -m | grep -c ^0x; ls /dev/shm/theirs 2>&-; pwd'",
                       user="nobody")
    assert slurm.await_end(job) == "COMPLETED"
    assert f"hello\n3\n{slurm.work}\n" in slurm.output(job)
    assert "bulkhead: The job left these behind" in slurm.output(job)
    assert "AdminComment=bulkhead on n1: The job left" in slurm.show(job)
    found = leftovers(slurm, job)
    assert (found["shm_segments"], found["semaphore_sets"]) == (3, 1) and found["processes"] >= 1
    assert slurm.shell(HOST_IPC) == "0\n"
    assert slurm.attempt("pgrep", "-r", "R,S", "stray-daemon").returncode == 1
    assert "shm_segments: 3" in slurm.bulkhead("report", job)
    assert "Permission denied" in slurm.refusal(slurm.programs / "bulkhead", "report", job, user="daemon")
    assert "no record" in slurm.refusal(slurm.programs / "bulkhead", "report", neighbour)
    slurm.release()
    slurm.await_end(neighbour)
    assert leftovers(slurm, neighbour) == {"shm_segments": 1, "shm_files": 1}


def test_a_jobs_owner_can_read_its_record_and_cannot_change_it(slurm):
    try:
        os.getxattr(slurm.directory, "system.posix_acl_access")
    except OSError as error:
        if error.errno == errno.EOPNOTSUPP:
            pytest.skip("the file system has no POSIX ACLs")
    job = slurm.submit("touch /dev/shm/a", user="nobody")
    slurm.await_end(job)
    [file] = slurm.directory.glob(f"records/*/{job}.*.json")
    assert "shm_files: 1" in slurm.bulkhead("report", job, user="nobody")
    assert "not permitted" in slurm.refusal("chmod", "u+w", file, user="nobody")


def test_an_allocation_keeps_its_namespaces_between_steps(slurm):
    job, *seen = slurm.run("salloc", "sh", "-c", "echo $SLURM_JOB_ID; srun touch /dev/shm/a;"
                           "env -u SLURM_JOBID -u SLURM_JOB_ID srun --jobid=$SLURM_JOB_ID ls /dev/shm").split()
    assert seen == ["a"]
    slurm.await_end(job)
    assert leftovers(slurm, job) == {"shm_files": 1}


def test_a_lone_srun_is_told_of_its_leftovers_and_a_clean_one_hears_nothing(slurm):
    assert "shm_files: 1 (a)" in slurm.attempt("srun", "-n2", "touch", "/dev/shm/a").stderr
    clean = slurm.attempt("srun", "-Q", "env")
    assert clean.returncode == 0 and "bulkhead:" not in clean.stderr and "SLURM_BULKHEAD" not in clean.stdout


def test_a_comment_is_added_to_the_sites_own_and_only_to_its_task(slurm):
    job = slurm.submit("[ $SLURM_ARRAY_TASK_ID = 1 ] || touch /dev/shm/a", "--array=1-2", "--hold")
    slurm.run("scontrol", "update", f"JobId={job}", "AdminComment=ours")
    slurm.run("scontrol", "release", job)
    slurm.await_end(job)
    assert "bulkhead" not in slurm.show(f"{job}_1").split("AdminComment=")[1].splitlines()[0]
    assert "AdminComment=ours bulkhead on n1" in slurm.show(f"{job}_2")
    assert (leftovers(slurm, f"{job}_1"), leftovers(slurm, f"{job}_2")) == ({}, {"shm_files": 1})


def test_a_cancelled_job_is_told_of_its_leftovers_and_of_no_fault(slurm):
    job = slurm.start("touch /dev/shm/a")
    slurm.run("scancel", job)
    assert slurm.await_end(job) == "CANCELLED"
    assert "shm_files: 1" in slurm.output(job) and record(slurm, job)["warnings"] == []


def test_mpi_works_across_two_steps(slurm):
    if not shutil.which("mpicc.mpich"):
        pytest.skip("needs MPICH")
    source = Path(__file__).resolve().parents[1] / "workloads/two_steps.c"
    subprocess.run(["mpicc.mpich", "-o", slurm.work / "two_steps", source], check=True)
    output = slurm.complete("for how in write read; do srun --mpi=pmi2 ./two_steps $how || exit; done", "-n2")
    assert "write: 2 ranks, sum 3" in output and "read: 2 ranks, sum 3" in output


def test_the_mounts_of_another_plugin_stay(slurm):
    other = slurm.directory / "own_mounts.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", other, "-xc", "-"], input=OWN_MOUNTS, text=True, check=True)
    (slurm.work / "private").mkdir()
    slurm.plug(before=f"required {other} {slurm.work}/private")
    output = slurm.complete("touch private/batch /dev/shm/shared; srun sh -c 'ls private; ls /dev/shm'")
    assert "shared" in output.splitlines() and "batch" not in output.splitlines()


def test_a_job_can_opt_out_unless_the_site_forbids_it(slurm):
    slurm.complete("srun touch /dev/shm/kept", "--host-ipc")
    assert slurm.shell("ls /dev/shm") == "kept\n"
    slurm.plug("allow_host_ipc=no")
    assert "host-ipc" in slurm.refusal("sbatch", "--host-ipc", "--wrap", "true")


def test_warn_mode_changes_nothing_and_says_what_it_would_do(slurm):
    slurm.plug("mode=warn")
    job = slurm.submit("ipcmk -M 4096; touch /dev/shm/kept", user="nobody")
    assert slurm.await_end(job) == "COMPLETED"
    assert "would be removed" in slurm.output(job)
    assert leftovers(slurm, job) == {"shm_segments": 1, "shm_files": 1}
    assert slurm.shell(HOST_IPC) == "1\nkept\n"


@pytest.mark.parametrize("settings, fault", [
    ("gaurd=off", "'gaurd=off': there is no such setting"),
    ("run=/proc/nowhere", "cannot make the directory /proc/nowhere"),
    ("records=/proc/nowhere scontrol=/bin/false", "The job's record was not kept"),
])
def test_a_fault_is_told_and_the_job_goes_on(slurm, settings, fault):
    slurm.plug(settings)
    output = slurm.complete("echo ran")
    assert "ran\n" in output and fault in output


def test_a_site_can_have_a_fault_fail_the_job(slurm):
    alone = shutil.copy(slurm.programs.parent / "lib/bulkhead_spank.so", slurm.work)
    slurm.plug("on_fault=fail", module=alone)
    job = slurm.submit("echo ran")
    assert slurm.await_end(job) == "FAILED"
    assert "ran\n" not in slurm.output(job) and "cannot run" in slurm.output(job)
    assert "bulkhead-watcher" in json.loads(slurm.bulkhead("doctor", "--json"))["problems"]["plugin"]


def test_a_job_outlives_a_watcher_that_hangs_and_one_that_is_killed(slurm):
    job = slurm.submit(f"touch waiting; {BLOCK}; srun echo first; touch stepped;"
                       "until [ -e killed ]; do sleep 0.05; done; srun echo second")
    slurm.await_file("waiting")
    stopped = watcher(slurm)
    slurm.run("kill", "-STOP", stopped)
    slurm.plug("timeout=1")
    slurm.release()
    slurm.await_file("stepped")
    slurm.plug()
    slurm.shell(f"kill -KILL {stopped}; while ps -o state= {stopped} | grep -qv Z; do sleep 0.05; done; touch killed")
    assert slurm.await_end(job) == "COMPLETED"
    for words in ("first\n", "did not answer in time", "second\n", "watcher was killed"):
        assert words in slurm.output(job)


def test_nothing_stays_when_slurmstepd_is_killed(slurm):
    job = slurm.start("echo $PPID >stepd; ipcmk -M 4096; misbehave daemonize 600")
    slurm.run("kill", "-KILL", slurm.read("stepd").strip())
    slurm.await_no_watcher()
    assert slurm.attempt("pgrep", "-r", "R,S", "stray-daemon|slurm_script").returncode == 1
    assert (record(slurm, job)["cause"], leftovers(slurm, job)["shm_segments"]) == ("step_lost", 1)
    slurm.run("scancel", job)


def test_the_doctor_and_the_ledger_need_no_cluster(slurm):
    checks = json.loads(slurm.bulkhead("doctor", "--json"))["guarantees"]
    assert (checks["plugin"], checks["slurm_memory"], checks["health_check"]) == (True, False, False)
    assert json.loads(slurm.bulkhead("ledger", "--json"))["unreclaimable_bytes"] > 0
    assert "Kernel memory of node n1" in slurm.bulkhead("ledger", user="nobody")


def test_a_typo_drains_the_node_only_if_it_would_fail_jobs(slurm):
    health = slurm.programs / "bulkhead-health"
    slurm.plug("on_fault=fail gaurd=off")
    assert "it would be drained" in slurm.run(health, "--dry-run")
    slurm.plug("on_fault=fail gaurd=off mode=warn")
    assert "n1: healthy" in slurm.run(health, "--dry-run")
    slurm.plug("on_fault=fail gaurd=off")
    slurm.plugstack.write_text(slurm.plugstack.read_text().replace("required", "optional"))
    assert "n1: healthy" in slurm.run(health, "--dry-run")


def test_the_health_check_drains_with_a_reason_and_resumes_only_what_it_drained(programs, misbehave):
    health = programs / "bulkhead-health"
    with real_slurm(programs, f"HealthCheckProgram={health}\nHealthCheckInterval=2") as slurm:
        def node():
            return slurm.run("sinfo", "-ho", "%T %E").strip()

        slurm.plug("ipc=host mode=warn")
        slurm.run("misbehave", "leave-ipc", "4000", "4")
        assert "it would be drained" in slurm.run(health)
        slurm.run("scontrol", "update", "NodeName=n1", "State=DRAIN", "Reason=bad fan")
        slurm.plug("ipc=host")
        slurm.run(health)
        assert node().endswith(" bad fan")
        slurm.run("scontrol", "update", "NodeName=n1", "State=RESUME")
        wait_for(lambda: "bulkhead-health: host_segments: 4000 of 4096" in node(), "the node to drain")
        slurm.run("ipcrm", "-a")
        wait_for(lambda: node().startswith("idle"), "the node to resume")
