"""What the processes around a job show, and count, under settings that only a guest may change."""

from guest import shell
from test_meter import UNWAITED, by_step, seconds


def test_a_user_cannot_look_into_a_steps_helper(cluster):
    shell("sysctl -q fs.suid_dumpable=1")
    try:
        errors = cluster.refusal("srun", "sh", "-c", "cat /proc/$PPID/environ", user="nobody")
    finally:
        shell("sysctl -q fs.suid_dumpable=0")
    assert "environ: Permission denied" in errors


def test_the_cgroup_counts_children_that_nobody_waits_for(cluster):
    job = cluster.submit(f"srun {UNWAITED.replace('0.3', '3')}")
    assert cluster.await_end(job) == "COMPLETED"
    assert seconds(by_step(cluster, job, "TotalCPU")["0"]) >= 3
