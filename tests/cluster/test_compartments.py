"""What a job is given, and that nothing of it stays. No test here goes near a limit."""

import fcntl
import os
import re
from pathlib import Path

import pytest

from cgroups import job_cgroup_of, memory_limit_file
from harness import BLOCK, ONE_NODE, is_alive, kill, read_process_file, wait_for

IPC_NAMESPACE = "readlink /proc/self/ns/ipc"


def is_locked(path):
    with open(path) as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def leftovers(cluster, job):
    found = re.findall(r"(\w+):(\d+)", cluster.field(job, "Leftovers"))
    return {kind: int(count) for kind, count in found}


def guarantees(cluster, job):
    return set(cluster.field(job, "Guarantees").split(","))


def test_the_limits_are_in_the_cgroup_until_the_job_ends(memory_cgroup, site):
    site.up(conf=ONE_NODE + "ProcessesPerCPU=100\n")
    job = site.start("echo $$", "--mem=200")
    pid = int(site.output(job))
    memory, pids = job_cgroup_of(pid, "memory"), job_cgroup_of(pid, "pids")
    assert int(memory_limit_file(memory).read_text()) == 200 << 20
    assert 100 <= int((pids / "pids.max").read_text()) < 200
    site.release()
    assert site.await_end(job) == "COMPLETED"
    assert site.field(job, "MemoryLimit") == "200M"
    assert {"memory_limit", "process_limit"} <= guarantees(site, job)
    wait_for(lambda: not memory.exists() and not pids.exists(), "the job's cgroups to go")


def test_a_job_cannot_widen_its_cpus(memory_cgroup, site):
    site.up()
    every_cpu = ",".join(map(str, os.sched_getaffinity(0)))
    assert site.complete(f"nproc; taskset -c {every_cpu} nproc", "-c1") == "1\n1\n"


def test_a_task_starts_with_nothing_of_the_daemons(cluster):
    show = "grep -E 'Sig(Blk|Ign)' /proc/self/status; cat /proc/self/oom_score_adj; ls /proc/self/fd"
    for output in (cluster.complete(show), cluster.run("srun", "sh", "-c", show)):
        _, blocked, _, ignored, oom_score, *descriptors = output.split()
        assert (int(blocked, 16), int(ignored, 16)) == (0, 0)
        assert int(oom_score) >= 0
        assert descriptors == ["0", "1", "2", "3"]  # the last is the listing's own


def test_a_job_shares_its_ipc_namespace_with_its_steps_only(namespaces, cluster):
    jobs = [cluster.start(f"{IPC_NAMESPACE}; srun {IPC_NAMESPACE}") for _ in range(2)]
    (first, first_step), (second, second_step) = (cluster.output(job).split() for job in jobs)
    assert (first, second) == (first_step, second_step)
    assert len({first, second, os.readlink("/proc/self/ns/ipc")}) == 3


def test_a_job_shares_its_dev_shm_with_its_steps_only(namespaces, cluster):
    name = cluster.directory.name
    job = cluster.start(f"touch /dev/shm/{name}; srun ls /dev/shm")
    assert cluster.output(job) == f"{name}\n"
    assert cluster.complete("ls /dev/shm") == ""
    assert not Path("/dev/shm", name).exists()


def test_a_job_can_ask_for_the_hosts_ipc(namespaces, cluster):
    assert cluster.complete(IPC_NAMESPACE, "--host-ipc") == cluster.run(*IPC_NAMESPACE.split())


def test_tmpdir_is_short_private_and_removed(cluster):
    job = cluster.start("echo $TMPDIR; srun printenv TMPDIR; mkdir -p $TMPDIR/a/b; chmod 0 $TMPDIR/a")
    own, of_step = cluster.output(job).split()
    assert own == of_step
    assert len(own) < 40
    assert os.stat(own).st_mode & 0o777 == 0o700
    assert cluster.run("stat", "-f", "-c", "%T", own) != "tmpfs\n"
    cluster.release()
    assert cluster.await_end(job) == "COMPLETED"
    assert not os.path.exists(own)


def test_a_job_submitted_by_a_job_gets_its_own_tmpdir(cluster):
    parent = cluster.complete("echo $TMPDIR; sbatch -QW -o child --wrap 'ls -d $TMPDIR'")
    assert cluster.read("child").strip() not in ("", parent.split()[0])


def test_a_tmpdir_that_the_user_set_is_used_and_kept(cluster):
    cluster.complete("touch $TMPDIR/kept", env={"TMPDIR": str(cluster.work)})
    assert (cluster.work / "kept").exists()


def test_removing_tmpdir_follows_no_link(cluster):
    cluster.complete("mkdir results; touch results/kept; ln -s $PWD/results $TMPDIR/link")
    assert (cluster.work / "results/kept").exists()


@pytest.fixture(params=["root", "rootless"])
def isolating(request, site):
    """A cluster that gives jobs their own IPC namespace, by either means."""
    if request.param == "root":
        request.getfixturevalue("namespaces")
        site.up(conf=ONE_NODE)
    else:
        request.getfixturevalue("user_namespaces")
        site.give_up_root()
        site.up("--user-namespaces")
    return site


def test_leftovers_are_listed_and_gone(isolating, misbehave):
    name = isolating.directory.name
    job = isolating.start(f"{misbehave} daemonize 600; {misbehave} leave-ipc 3 68;"
                          f"echo data >/dev/shm/{name}")
    assert "stray-daemon" in isolating.processes().values()
    isolating.release()
    assert isolating.await_end(job) == "COMPLETED"
    assert leftovers(isolating, job) == {"processes": 1, "shm_segments": 3, "semaphore_sets": 1,
                                         "message_queues": 1, "posix_queues": 1, "shm_files": 1}
    assert {"ipc_namespace", "private_shm"} <= guarantees(isolating, job)
    assert "stray-daemon" not in isolating.processes().values()
    assert str(68 << 10) not in [line.split()[3] for line in open("/proc/sysvipc/shm")]
    assert not Path("/dev/shm", name).exists()


def test_a_tidy_job_has_no_leftovers(cluster):
    job = cluster.submit("sleep 0 & wait; srun true")
    assert cluster.await_end(job) == "COMPLETED"
    assert leftovers(cluster, job) == {}


def test_a_neighbours_segments_stay(namespaces, cluster, misbehave):
    on_host = cluster.run("ipcmk", "-M", 4096).split()[-1]
    try:
        neighbour = cluster.submit(f"ipcmk -M 8192 >/dev/null; touch /dev/shm/mine made; {BLOCK};"
                                   "awk 'NR > 1 { print $4 }' /proc/sysvipc/shm; ls /dev/shm")
        cluster.await_file("made")
        cluster.complete(f"{misbehave} leave-ipc 2 4")
        cluster.complete("true", "--host-ipc")
        cluster.release()
        assert cluster.await_end(neighbour) == "COMPLETED"
        assert cluster.output(neighbour) == "8192\nmine\n"
        assert on_host in [line.split()[1] for line in open("/proc/sysvipc/shm")]
    finally:
        cluster.attempt("ipcrm", "-m", on_host)


@pytest.mark.parametrize("rootless", [False, True])
@pytest.mark.parametrize("cancelled", [False, True])
def test_processes_that_keep_forking_die_with_the_job(site, misbehave, rootless, cancelled):
    if rootless:
        site.give_up_root()
    site.up(conf=ONE_NODE)
    # Their ids change too fast to list, but each inherits the lock.
    job = site.start(f"exec 9>lock; flock 9; nice {misbehave} fork-loop 2 120; exec 9>&-")
    assert is_locked(site.work / "lock")
    if cancelled:
        site.run("scancel", job)
    else:
        site.release()
    assert site.await_end(job) == ("CANCELLED" if cancelled else "COMPLETED")
    assert not is_locked(site.work / "lock")


def test_a_rootless_cluster_uses_no_user_namespace_unasked_and_says_so(site, misbehave):
    site.give_up_root()
    assert "--user-namespaces" in site.attempt("bulkhead", "up").stderr
    job = site.submit(f"readlink /proc/self/ns/user; {misbehave} daemonize 600")
    assert site.await_end(job) == "COMPLETED"
    assert site.output(job).split()[0] == os.readlink("/proc/self/ns/user")
    assert "subreaper" in guarantees(site, job)
    assert "ipc_namespace" not in guarantees(site, job)
    assert leftovers(site, job) == {"processes": 1}
    assert "stray-daemon" not in site.processes().values()


def kill_keeper_of(script_pid):
    keeper = int(re.search(r"PPid:\s+(\d+)", read_process_file(script_pid, "status"))[1])
    assert read_process_file(keeper, "comm") == "bulkhead-keeper\n"
    kill(keeper)


def test_the_agent_clears_up_after_a_killed_keeper(memory_cgroup, cluster, misbehave):
    job = cluster.start(f"{misbehave} daemonize 600; echo $$ $TMPDIR", "--no-requeue")
    script, tmpdir = cluster.output(job).split()
    cgroup = job_cgroup_of(script, "memory")
    kill_keeper_of(script)
    assert cluster.await_end(job) == "NODE_FAIL"
    assert "keeper" in cluster.field(job, "SystemComment")
    assert not is_alive(script)
    assert "stray-daemon" not in cluster.processes().values()
    assert not cgroup.exists()
    assert not os.path.exists(tmpdir)


@pytest.mark.parametrize("rootless", [False, True])
def test_a_job_whose_keeper_was_killed_runs_again_alone(site, misbehave, rootless):
    if rootless:
        site.give_up_root()
    site.up(conf=ONE_NODE)
    job = site.start(f'[ "$SLURM_RESTART_COUNT" = 1 ] && exit; {misbehave} daemonize 600; echo $$')
    first = int(site.output(job))
    kill_keeper_of(first)
    assert site.await_end(job) == "COMPLETED"
    assert site.records("State", "-X", "--duplicates", "-j", job) == [["NODE_FAIL"], ["COMPLETED"]]
    assert not is_alive(first)
    assert "stray-daemon" not in site.processes().values()
