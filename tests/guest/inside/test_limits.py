import os
import pwd
from pathlib import Path

from guest import IS_V2, MB, node_conf, shell


def test_a_fork_bomb_is_stopped_and_reported(site):
    site.up(conf=node_conf("ProcessesPerCPU=50"))
    job = site.submit("perl -e 'fork for 1..12; sleep 2'")
    site.await_end(job)
    assert "process limit of 114" in site.field(job, "Warnings")
    assert "process limit" in site.output(job)
    assert "perl" not in site.processes().values()


def test_srun_is_told_of_a_fork_refused(site):
    site.up(conf=node_conf("ProcessesPerCPU=1"))
    result = site.attempt("srun", "perl", "-e", "while (defined($pid = fork)) { sleep 600 unless $pid }")
    assert "process limit of 65" in result.stderr


def test_a_forking_loop_does_not_outlive_its_job(cluster):
    cluster.complete("misbehave fork-loop 4 600; srun misbehave fork-loop 4 600")
    assert "misbehave" not in shell("cat /proc/[0-9]*/comm 2>/dev/null; :")


def test_a_job_cannot_leave_its_cpus(site):
    site.up()
    assert site.complete("nproc; taskset 3 nproc; cat /proc/self/oom_score_adj") == "1\n1\n0\n"


def test_a_job_has_the_hosts_ipc_limits(cluster):
    shell("sysctl -q kernel.shmmni=123")
    try:
        assert cluster.run("bulkhead", "run", "sysctl", "-n", "kernel.shmmni") == "123\n"
    finally:
        shell("sysctl -q kernel.shmmni=4096")


def test_without_a_memory_cgroup_polling_enforces_the_limit(contained):
    report = contained("misbehave hog 100 30", "--mem=50", user="nobody")
    assert (report["state"], report["cause"]) == ("OUT_OF_MEMORY", "job_limit")
    assert "memory_polling" in report["guarantees"] and report["max_rss_bytes"] > 50 * MB


def test_polling_counts_shared_pages_once(contained):
    report = contained("perl -e '$x = q(x); $x x= 30 << 20; fork; fork; sleep 4; wait; wait'", "--mem=60",
                       user="nobody")
    assert report["state"] == "COMPLETED" and 28 * MB < report["max_rss_bytes"] < 60 * MB


def test_a_user_with_a_delegated_cgroup_gets_kernel_limits(site):
    assert IS_V2
    cgroup = Path("/sys/fs/cgroup/delegated")
    cgroup.mkdir()
    for path in (cgroup, cgroup / "cgroup.procs", cgroup / "cgroup.subtree_control"):
        os.chown(path, pwd.getpwnam("nobody").pw_uid, -1)
    result = site.attempt("sh", "-c", f"echo $$ >{cgroup}/cgroup.procs; exec setpriv --reuid=nobody "
                          "--regid=nogroup --clear-groups bulkhead up -- srun --mem=50 misbehave hog 100 0")
    assert "the kernel killed a process" in result.stderr


def test_a_cgroup_shared_with_strangers_is_left_as_it_is(site):
    cgroup = Path("/sys/fs/cgroup/crowded")
    cgroup.mkdir()
    output = site.run("sh", "-c", f"echo $$ >{cgroup}/cgroup.procs; bulkhead run --report /dev/stdout true;"
                                  "cat /proc/self/cgroup")
    assert '"memory_polling"' in output and '"cgroup_v2"' in output and output.endswith("0::/crowded\n")
    assert not [path for path in cgroup.iterdir() if path.is_dir()]
