"""Nodes that fall silent, reboot, lack hardware or fail their health check."""

import os
import uuid

from harness import BLOCK, ONE_NODE, is_alive, wait_for
from hosts import TWO_NODES, network  # noqa: F401


def reasons(cluster):
    return cluster.run("sinfo", "-hR", "-o", "%N|%E").splitlines()


def test_a_silent_node_goes_down_and_kills_its_stale_copy_when_it_returns(network):
    conf = TWO_NODES + "ReturnToService=1\nKillWait=1000\n"
    head = network.start(conf)
    job = head.start('[ "$SLURM_RESTART_COUNT" = 1 ] && { [ ! -e /proc/$(cat pid) ]; exit; }\n'
                     'trap "" TERM; echo $$ >pid', "-w", "n2")
    network["n2"].stop("agent")
    # Only now, so that no slow start counts as silence.
    network.configure(conf + "SlurmdTimeout=1\n")
    head.run("scontrol", "reconfigure")
    wait_for(lambda: head.queue("-t", "PD") == [job], "the job to be requeued")
    assert head.run("sinfo", "-h", "-n", "n2", "-o", "%t|%E") == "down*|Not responding\n"
    assert head.records("State", "-XD", "-j", job) == [["NODE_FAIL"], ["PENDING"]]
    assert is_alive(int(head.read("pid")))
    network.configure(conf)
    head.run("scontrol", "reconfigure")
    network["n2"].start_agent()
    assert head.await_end(job) == "COMPLETED"


def test_a_node_that_rebooted_stays_down_until_it_is_resumed(network):
    head = network.start()
    job = head.start("true", "-w", "n2", "--no-requeue")
    node = network["n2"]
    node.power_off()
    (network.work / "boot_id").write_text(f"{uuid.uuid4()}\n")
    node.run("mount", "--bind", "boot_id", "/proc/sys/kernel/random/boot_id")
    node.start_agent()
    assert head.await_end(job) == "NODE_FAIL"
    wait_for(lambda: reasons(head) == ["n2|Node unexpectedly rebooted"], "the node to register")
    head.run("scontrol", "update", "NodeName=n2", "State=RESUME")
    assert head.run("srun", "-w", "n2", "hostname") == "n2\n"


def test_a_node_with_less_than_is_configured_is_drained(network):
    network.configure("SlurmctldHost=n1\nNodeName=n1 RealMemory=99999999\nPartitionName=main Nodes=ALL\n",
                      overrides=False)
    node = network.add_host("n1")
    node.start_controller()
    node.await_log("controller", "serving cluster")
    node.start_agent()
    [reason] = wait_for(lambda: reasons(node), "the node to be drained")
    assert reason.startswith("n1|Low RealMemory (reported:")
    assert "Invalid node state" in node.refusal("scontrol", "update", "NodeName=n1", "State=RESUME")


def with_health_check(site, text, *lines):
    program = site.work / "check"
    program.write_text(f"#!/bin/sh\ncd {site.work}\n{text}\n")
    program.chmod(0o755)
    site.up(conf="\n".join([ONE_NODE, f"HealthCheckProgram={program}", *lines, ""]))


def test_the_health_check_drains_and_resumes_its_node(site):
    update = "scontrol update NodeName=$SLURMD_NODENAME"
    with_health_check(site, f"if [ -e sick ]; then {update} State=DRAIN Reason=sick; else {update} State=RESUME; fi",
                      "HealthCheckInterval=1")
    (site.work / "sick").touch()
    wait_for(lambda: reasons(site) == ["n1|sick"], "the drain")
    os.remove(site.work / "sick")
    assert site.complete("echo well") == "well\n"


def test_no_job_starts_before_the_first_health_check_has_ended(site):
    with_health_check(site, f"{BLOCK}; touch checked", "HealthCheckInterval=1000", "HealthCheckTimeout=1000")
    job = site.submit("ls checked")
    site.release()
    assert site.await_end(job) == "COMPLETED"


def test_a_health_check_that_hangs_is_killed(site):
    with_health_check(site, "exec sleep 1000", "HealthCheckInterval=1000", "HealthCheckTimeout=1")
    assert site.complete("echo ran") == "ran\n"
    assert "killed the health check" in (site.state / "agent-n1.log").read_text()
