"""Commands that name more jobs than the controller changes in one commit."""

import random

import pytest

from harness import ONE_NODE, wait_for

CONF = ONE_NODE.replace("Default=YES", "Default=YES State=DOWN")


@pytest.fixture
def closed(site, programs):
    """No job starts."""
    if not (programs / "bulkhead-submit-many").exists():
        pytest.skip("the benchmarks' programs are not built")
    site.up(conf=CONF)
    return site


def submit_many(site, count, *options):
    return site.run("bulkhead-submit-many", count, *options, "--wrap", "true").split()


def column(site, field, *options):
    return site.run("squeue", "-h", "-o", field, *options).splitlines()


def test_scattered_tasks_are_held_changed_cancelled_and_requeued_each_by_itself(closed):
    array = closed.submit("true", "--array=1-5000")
    chosen = random.Random(1).sample(range(1, 5001), 2200)
    tasks = [f"{array}_{task}" for task in chosen]
    closed.run("scontrol", "hold", *tasks)
    closed.run("scontrol", "update", f"JobId={','.join(tasks)}", "MailUser=ann", "Comment=held")
    assert sorted(column(closed, "%K %r %k", "-r", "-j", array)) == sorted(
        f"{task} JobHeldAdmin held" if task in set(chosen) else f"{task} PartitionDown (null)"
        for task in range(1, 5001))
    closed.run("scancel", *tasks)
    closed.run("scontrol", "requeue", *tasks[:600])
    assert sorted(map(int, column(closed, "%K", "-r"))) == sorted(set(range(1, 5001)) - set(chosen[600:]))


def test_dependents_hear_of_an_end_although_the_controller_is_killed(closed):
    first = closed.submit("true")
    submit_many(closed, 3000, f"--dependency=afterok:{first}")
    closed.run("scancel", first)
    closed.kill_daemons("controller")
    closed.up()
    wait_for(lambda: column(closed, "%r") == ["DependencyNeverSatisfied"] * 3000, "all dependents to hear")


@pytest.mark.parametrize("upset", ["crash", "reconfiguration"])
def test_a_cancellation_is_completed_across_a(closed, upset):
    ids = submit_many(closed, 3000)
    cancel = closed.spawn("scancel", *ids)
    wait_for(lambda: not column(closed, "%i", "-j", ids[0]), "the cancellation to begin")
    if upset == "crash":
        closed.kill_daemons("controller")
        closed.up()
    else:
        closed.run("scontrol", "reconfigure")
    assert (cancel.communicate()[1], cancel.returncode) == ("", 0)
    assert closed.queue() == []
    assert len(closed.run("sacct", "-nX", "-s", "CANCELLED", "-S", "now-1hours", "-E", "now").splitlines()) == 3000


def test_half_a_cancellation_frees_no_job_of_the_other_half_after_a_crash(closed):
    first = closed.submit("true", "--hold")
    submit_many(closed, 20000, f"--dependency=afterany:{first}")
    closed.down()
    closed.up(conf=ONE_NODE)
    cancel = closed.spawn("scancel", "-p", "main")
    wait_for(lambda: closed.field(first, "State").startswith("CANCELLED"), "the cancellation to begin")
    closed.kill_daemons("controller")
    closed.up()
    assert cancel.wait() == 0
    assert closed.complete("echo served") == "served\n"
    assert len(list(closed.work.glob("slurm-*.out"))) == 1
