"""Setting the clock neither ends a job nor is billed to it."""

import time

import pytest

from guest import shell
from harness import BLOCK, wait_for

STEP = 7200


@pytest.mark.parametrize("seconds, is_seen", [(STEP, True), (-STEP, True), (STEP, False)])
def test_a_step_of_the_clock(cluster, seconds, is_seen):
    began = time.monotonic()
    job = cluster.start("true", "-t", "10")
    held = cluster.spawn("srun", "-t", "10", "sh", "-c", f"touch up; {BLOCK}")
    cluster.await_file("up")
    if not is_seen:
        cluster.kill_daemons("controller", "agent-guest")
    shell(f"date -s @$(($(date +%s) + {seconds}))")
    cluster.up()
    # By then each keeper has looked at its limit, and the agent at srun.
    stepped = time.monotonic()
    wait_for(lambda: len(cluster.queue("-t", "R")) == 2 and time.monotonic() > stepped + 2, "both to run on")
    cluster.release()
    assert cluster.await_end(job) == "COMPLETED" and held.wait() == 0
    cluster.await_empty_queue()
    records = cluster.records("State,ElapsedRaw", "-j", "1,2")
    assert [state for state, _ in records] == ["COMPLETED"] * 4
    assert all(1 <= int(elapsed) <= time.monotonic() - began + 2 for _, elapsed in records), records
