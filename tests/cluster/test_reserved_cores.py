"""Backfill and preemption beside a reservation of half a node's cores."""

import pytest

from harness import BLOCK, ONE_NODE, TWO_LOCAL_NODES, wait_for

TIERS = """PreemptType=preempt/partition_prio
PreemptMode=CANCEL
PartitionName=low Nodes=n1 PriorityTier=1
PartitionName=safe Nodes=n1 PriorityTier=1 PreemptMode=OFF
PartitionName=high Nodes=n1 PriorityTier=2
"""


@pytest.fixture
def halved(site):
    site.up(conf=ONE_NODE + TIERS)
    site.run("scontrol", "create", "reservation", "ReservationName=half", "StartTime=now", "Duration=600",
             "Nodes=n1", "CoreCnt=4", "Users=" + site.run("id", "-un").strip())
    return site


def await_listing(cluster, job, text):
    wait_for(lambda: cluster.run("squeue", "-hj", job, "-o", "%T %r").strip() == text, text)


def test_idle_reserved_cores_do_not_keep_a_job_from_preempting(halved):
    low = halved.start("true", "-plow", "-n4")
    assert halved.await_end(halved.submit("true", "-phigh", "-n4")) == "COMPLETED"
    assert halved.await_end(low) == "PREEMPTED"


def test_nobody_is_preempted_for_cores_that_the_preemptor_may_not_have(halved):
    halved.start("true", "-psafe", "-n4")
    inside = halved.start("true", "-plow", "-n4", "--reservation=half")
    await_listing(halved, halved.submit("true", "-phigh", "-n4"), "PENDING Resources")
    halved.release()
    assert halved.await_end(inside) == "COMPLETED"


def test_backfill_does_not_count_on_reserved_cores_for_the_job_ahead(halved):
    halved.start("true", "-psafe", "-n3", "-t10")
    await_listing(halved, halved.submit("true", "-psafe", "-n4", "-t10"), "PENDING Resources")
    long = halved.submit(BLOCK, "-psafe", "-n1", "-t60")
    halved.start("true", "-psafe", "-n1", "-t1")
    await_listing(halved, long, "PENDING Priority")


def test_a_job_with_more_nodes_than_its_reservation_is_refused(site):
    site.up(conf=TWO_LOCAL_NODES)
    site.run("scontrol", "create", "reservation", "ReservationName=half", "StartTime=now", "Duration=600",
             "Nodes=n1", "CoreCnt=4", "Users=" + site.run("id", "-un").strip())
    assert "nodes of reservation half cannot give" in site.refusal("sbatch", "--reservation=half", "-N2",
                                                                   "--wrap=true")
