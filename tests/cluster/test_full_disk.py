"""The state directory is a small tmpfs, which the tests fill."""

import random
import sys

import pytest

from harness import BLOCK, ONE_NODE, wait_for

NO_SPACE = "No space left on device"
HOG = """
import os, sys, time
filler, is_full = os.open(sys.argv[1], os.O_WRONLY | os.O_CREAT | os.O_APPEND), False
while True:
    try:
        os.write(filler, bytes(4096))
    except OSError:
        is_full = is_full or not print("full", flush=True)
        time.sleep(0.0001)
"""


@pytest.fixture
def small(namespaces, site):
    site.postgres = None
    site.state.mkdir()
    site.use_private_mounts(f"mount -t tmpfs -o size=16m,mode=755 none {site.state}")
    site.up(conf=ONE_NODE)
    return site


def fill(cluster):
    """Returns the jobs that still fitted, and the first refusal."""
    assert NO_SPACE in cluster.refusal("dd", "if=/dev/zero", f"of={cluster.state}/filler", "bs=4k")
    accepted = []
    for number in range(500):
        padding = random.Random(number).randbytes(20_000).hex()
        result = cluster.attempt("sbatch", "--parsable", "--hold", stdin=f"#!/bin/sh\n#{padding}\n")
        if result.returncode != 0:
            return accepted, result.stderr
        accepted.append(result.stdout.strip())
    pytest.fail("a full disk took 20 MB of scripts")


def make_room(cluster):
    cluster.run("rm", cluster.state / "filler")
    probe = ["sbatch", "--wait", "--wrap", "true"]
    wait_for(lambda: cluster.attempt(*probe).returncode == 0, "jobs to be taken again")


def check_store(cluster):
    cluster.down()
    database = cluster.state / "store/bulkhead.db"
    assert cluster.run("sqlite3", database, "PRAGMA integrity_check") == "ok\n"


def test_submissions_are_refused_with_the_cause_until_there_is_room(small):
    earlier = small.submit("true", "--hold")
    accepted, errors = fill(small)
    assert NO_SPACE in errors or "disk is full" in errors
    assert sorted(small.queue()) == sorted([earlier, *accepted])
    make_room(small)
    assert sorted(small.queue()) == sorted([earlier, *accepted])
    check_store(small)


def test_exits_and_cancellations_still_land(small):
    ending = small.submit(f"touch started; {BLOCK}; exit 3")
    small.await_file("started")
    running = small.submit("touch other; exec sleep 600")
    small.await_file("other")
    waiting = small.submit("true", "--hold")
    fill(small)
    small.run("scancel", running, waiting)
    assert [small.await_end(running), small.await_end(waiting)] == ["CANCELLED"] * 2
    small.release()
    assert small.await_end(ending) == "FAILED"
    small.kill_daemons("controller")
    small.up()
    assert small.field(ending, "ExitCode") == "3:0"
    assert [small.await_end(running), small.await_end(waiting)] == ["CANCELLED"] * 2
    check_store(small)


def test_an_exit_lands_when_it_is_the_first_write_to_fail(small):
    job = small.submit(f"touch started; {BLOCK}; exit 3")
    small.await_file("started")
    small.refusal("dd", "if=/dev/zero", f"of={small.state}/filler", "bs=4k")
    small.release()
    assert small.await_end(job) == "FAILED"
    assert small.field(job, "ExitCode") == "3:0"
    check_store(small)


@pytest.mark.parametrize("restart", ["killed", "stopped"])
def test_a_writer_that_takes_every_freed_block_gets_none_of_the_stores(small, restart):
    running = small.start("true")
    held = [small.submit("true", "--hold") for _ in range(3)]
    hog = small.spawn(sys.executable, "-c", HOG, small.state / "filler")
    assert hog.stdout.readline() == "full\n"
    fill(small)
    small.run("scancel", held[0])
    if restart == "killed":
        small.kill_daemons("controller")
    else:
        small.down("--keep-jobs")
    small.up()
    # More commits than the log alone has room for.
    for number in range(150):
        small.run("scontrol", "update", f"JobId={held[1]}", f"Comment={number}")
    small.run("scancel", running, *held[1:])
    assert {small.await_end(job) for job in (running, *held)} == {"CANCELLED"}
    hog.kill()
    hog.wait()
    make_room(small)
    check_store(small)


def test_the_daemons_restart_on_a_full_disk(small):
    job = small.start("true")
    accepted, _ = fill(small)
    small.kill_daemons("controller", "agent-n1")
    small.up()
    assert sorted(small.queue()) == sorted([job, *accepted])
    small.release()
    assert small.await_end(job) == "COMPLETED"
    make_room(small)
    check_store(small)


def test_the_trail_has_each_change_that_a_full_disk_took(small):
    def trail(*words):
        return small.run("sacctmgr", "-nP", "show", *words).splitlines()

    running = small.start("trap 'touch caught' USR1")
    held = small.submit("true", "--hold")
    fill(small)
    small.run("scancel", "-b", "-sUSR1", running)
    small.await_file("caught")
    small.run("scancel", held)
    small.run("scontrol", "update", "NodeName=n1", "State=DRAIN", "Reason=full")
    added = small.attempt("sacctmgr", "-i", "add", "qos", "late").returncode == 0
    small.kill_daemons("controller")
    small.up()
    changes = [line for line in trail("transactions", "format=Action,Where") if not line.startswith("Signal")]
    assert changes == [f"Cancel Job|{held}", "Modify Node|n1"] + ["Add QOS|late"] * added
    assert ("late" in trail("qos", "format=Name")) == added
    assert "DRAIN|full" in trail("events", "format=State,Reason")
    small.release()
    assert small.await_end(running) == "COMPLETED"
    check_store(small)
