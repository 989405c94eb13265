"""In a burst one keeper runs many jobs, and none may notice the one before."""

import pytest

from harness import wait_for

TASKS = 300
PROBE = """
[ -z "$(ls -A "$TMPDIR")$(ls -A /dev/shm)$(tail -n +2 /proc/sysvipc/shm)" ] || exit 1
[ "$(stat -c %u:%a "$TMPDIR" "$0" | sort -u)" = "$(id -u):700" ] || exit 2
echo $PPID >>keepers-$(id -u)
case $((SLURM_ARRAY_TASK_ID % 10)) in
1) touch "$TMPDIR/file" /dev/shm/file; ipcmk -M 4096 ;;
2) chmod 777 "$TMPDIR" "$0" ;;
3) MISBEHAVE hog 30 0 ;;
4) sleep 600 & ;;
esac
"""


@pytest.mark.root
def test_each_job_starts_clean_and_is_metered_alone(cluster, misbehave, namespaces):
    probe = PROBE.replace("MISBEHAVE", str(misbehave))
    # Scripts of two lengths, so that one is written over the other.
    arrays = [cluster.submit(probe + tail, f"--array=1-{TASKS}%4", "-o", "/dev/null", user=user)
              for user, tail in (("nobody", "true"), ("nobody", "exit 0; " + "x" * 99), ("daemon", ""))]
    assert [cluster.await_end(array) for array in arrays] == ["COMPLETED"] * 3
    keepers = cluster.read("keepers-65534").split()
    assert len(set(keepers)) < len(keepers), "no keeper was used twice"
    for step, size in cluster.records("JobID,MaxRSS", "--noconvert", "-j", ",".join(arrays)):
        if step.endswith(".batch"):
            assert (int(size) > 25 << 20) == step.endswith("3.batch"), step
    wait_for(lambda: not {"bulkhead-idle", "bulkhead-keeper", "sleep"} & set(cluster.processes().values()),
             "the keepers to leave")
    assert [path.name for path in (cluster.state / "nodes/n1/spool").iterdir()] == ["id"]
