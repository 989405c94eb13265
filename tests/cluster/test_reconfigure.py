"""`scontrol reconfigure` and SIGHUP, with jobs running and commands waiting."""

import os
import signal

import pytest

from harness import BLOCK, ONE_NODE, is_alive, wait_for

SECOND_NODE = "NodeName=n2 CPUs=2 RealMemory=1000\n"


def reconfigure(cluster, conf):
    cluster.configure(conf)
    cluster.run("scontrol", "reconfigure")


def nodes(cluster):
    return cluster.run("sinfo", "-hN", "-p", "main", "-o", "%N %c %t").splitlines()


def test_new_resources_take_effect_and_no_waiting_command_fails(cluster):
    running = cluster.spawn("sbatch", "-W", "-c8", "--wrap", f"touch started; {BLOCK}")
    cluster.await_file("started")
    waiting = cluster.spawn("srun", "echo", "ran")
    wait_for(lambda: len(cluster.queue()) == 2, "srun to wait")
    reconfigure(cluster, ONE_NODE.replace("CPUs=8", "CPUs=9") + "PartitionName=new Nodes=n1\n")
    assert waiting.communicate()[0] == "ran\n" and waiting.returncode == 0
    assert cluster.complete("echo $SLURM_JOB_PARTITION", "-p", "new") == "new\n"
    cluster.release()
    assert running.wait() == 0


def test_a_node_may_shrink_under_its_job(cluster):
    job = cluster.start("true", "-c8")
    reconfigure(cluster, ONE_NODE.replace("CPUs=8", "CPUs=2"))
    cluster.release()
    assert cluster.await_end(job) == "COMPLETED"
    assert nodes(cluster) == ["n1 2 idle"]
    assert cluster.complete("echo ran", "-c2") == "ran\n"


def test_agents_get_the_new_settings(cluster):
    reconfigure(cluster, ONE_NODE.replace("ClusterName=test", "ClusterName=renamed"))
    assert nodes(cluster) == ["n1 8 idle"]
    assert cluster.complete("echo $SLURM_CLUSTER_NAME") == "renamed\n"


@pytest.mark.parametrize("conf, cause", [
    ("MaxJobCount=7\nKillWait=soon\n" + ONE_NODE, "slurm.conf:2: KillWait=soon: expected"),
    (ONE_NODE + "JobSubmitPlugins=pbs\n", "restrict access"),
    (ONE_NODE.replace("n1", "n2"), "through the node n1"),
])
def test_a_faulty_file_changes_nothing(cluster, conf, cause):
    before = cluster.run("scontrol", "show", "config").splitlines()[1:]
    cluster.configure(conf)
    assert cause in cluster.refusal("scontrol", "reconfigure")
    assert cluster.run("scontrol", "show", "config").splitlines()[1:] == before
    assert cluster.complete("echo ran") == "ran\n"


def test_sighup_does_the_same_and_stops_no_agent(cluster):
    cluster.configure(ONE_NODE.replace("CPUs=8", "CPUs=3"))
    for daemon in ("agent-n1", "controller"):
        os.kill(cluster.daemon_pid(daemon), signal.SIGHUP)
    wait_for(lambda: nodes(cluster) == ["n1 3 idle"], "the new size")


def test_an_added_node_needs_bulkhead_up_and_a_removed_one_stops(cluster):
    reconfigure(cluster, ONE_NODE + SECOND_NODE)
    job = cluster.submit("touch started; sleep 600", "-w", "n2", "--no-requeue")
    cluster.up()
    cluster.await_file("started")
    agent = cluster.daemon_pid("agent-n2")
    reconfigure(cluster, ONE_NODE)
    assert cluster.await_end(job) == "NODE_FAIL"
    wait_for(lambda: not is_alive(agent), "the agent to stop")
    assert "sleep" not in cluster.processes().values()


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to act as another user")
def test_only_an_administrator_may_reconfigure(cluster):
    assert "permission denied" in cluster.refusal("scontrol", "reconfigure", user="nobody")
