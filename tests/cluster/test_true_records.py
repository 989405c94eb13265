"""A job's record is what happened on its nodes, however late they say so."""

import os
import re
import signal
import time
from contextlib import contextmanager

import pytest

from harness import BLOCK, ONE_NODE, is_alive, kill, read_process_file, wait_for

TWO = ONE_NODE.replace("NodeName=n1", "SlurmdParameters=config_overrides\nNodeName=n[1-2]")
PREEMPTING = TWO + ("PreemptType=preempt/partition_prio\nPreemptMode=REQUEUE\n"
                    "PartitionName=urgent Nodes=ALL PriorityTier=5\n")
STEP = "srun sh -c 'echo $$ >task$SLURM_NODEID.new; mv task$SLURM_NODEID.new task$SLURM_NODEID; exec sleep 600'"


def parent_of(pid):
    return int(read_process_file(pid, "stat").rsplit(")", 1)[1].split()[1])


def keeper_of(pid):
    while read_process_file(pid, "comm") != "bulkhead-keeper\n":
        pid = parent_of(pid)
    return pid


def pid_in(cluster, name):
    cluster.await_file(name)
    return int(wait_for(lambda: cluster.read(name), f"a process id in {name}"))


def attempts(cluster, job, fields="State"):
    return ["|".join(row).split(" by ")[0] for row in cluster.records(fields, "-XD", "-j", job)]


@contextmanager
def stopped(pid):
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


def finish_unreported(cluster):
    """Lets a job that wrote `pid` end, and waits until its keeper has gone."""
    keeper = keeper_of(pid_in(cluster, "pid"))
    cluster.release()
    wait_for(lambda: read_process_file(keeper, "comm") != "bulkhead-keeper\n" or not is_alive(keeper),
             "the keeper to finish")


def give_up_on_n2(cluster, conf):
    cluster.configure(conf + "SlurmdTimeout=1\n")
    cluster.run("scontrol", "reconfigure")
    wait_for(lambda: cluster.run("sinfo", "-h", "-n", "n2", "-o", "%t") == "down*\n", "the node to go down")
    cluster.configure(conf)
    cluster.run("scontrol", "reconfigure")


@pytest.mark.parametrize("tail", ["", "; echo finished"])
def test_a_job_that_loses_its_second_keeper_failed_by_its_node(site, tail):
    site.up(conf=TWO)
    job = site.submit(STEP + tail, "-N2", "--no-requeue")
    pid_in(site, "task0")
    keeper = keeper_of(pid_in(site, "task1"))
    with stopped(site.daemon_pid("agent-n2")):
        kill(keeper)
        wait_for(lambda: not is_alive(pid_in(site, "task0")), "srun to end the other task")
    assert site.await_end(job) == "NODE_FAIL"


def test_a_script_that_outruns_the_order_to_end_it_is_not_completed(site):
    site.up(conf=TWO)
    job = site.submit(f"echo $$ >pid; {STEP.replace('srun', 'srun -N1 -n1 -w n2')}; true", "-N2")
    pid_in(site, "task0")
    script = pid_in(site, "pid")
    with stopped(site.daemon_pid("agent-n1")):
        site.run("scancel", job, env={"BULKHEAD_STATE": str(second_way_in(site))})
        wait_for(lambda: not is_alive(script), "the script to end by itself")
    assert site.await_end(job) == "CANCELLED"


def second_way_in(cluster):
    """A state directory whose commands go through the agent of n2."""
    other = cluster.directory / "other"
    other.mkdir()
    [socket] = (cluster.state / "nodes/n2").glob("agent.sock")
    (other / "agent.sock").symlink_to(socket)
    return other


@pytest.mark.parametrize("order, expected", [
    (["sbatch", "-p", "urgent", "-w", "n2", "-n8", "--wrap", "true"], ["FAILED|3:0"]),
    (["scancel", "1"], ["FAILED|3:0"]),
    (["scontrol", "update", "NodeName=n2", "State=DOWN", "Reason=test"], ["FAILED|3:0"]),
    (["scontrol", "requeuehold", "1"], ["FAILED|3:0", "PENDING|0:0"]),
], ids=["preempt", "cancel", "down", "requeue"])
def test_an_order_that_comes_after_the_end_does_not_change_it(site, order, expected):
    site.up(conf=PREEMPTING)
    job = site.submit(f"echo $$ >pid; {BLOCK}; exit 3", "-w", "n2", "-n8")
    pid_in(site, "pid")
    with stopped(site.daemon_pid("agent-n2")):
        finish_unreported(site)
        site.run(*order)
        wait_for(lambda: site.queue("-t", "CG") == [job], "the order")
        assert "to confirm" in site.run("bulkhead", "why", job)
    wait_for(lambda: attempts(site, job, "State,ExitCode") == expected, "the true record")


@pytest.mark.parametrize("order, state", [("scontrol requeuehold", "REQUEUED"), ("scancel", "CANCELLED")])
def test_a_script_that_ends_its_own_job_and_exits_is_recorded_so(site, order, state):
    site.up(conf=TWO)
    job = site.submit(f"echo $$ >pid; {BLOCK}; {order} $SLURM_JOB_ID; exit 0", "-w", "n2")
    pid_in(site, "pid")
    with stopped(site.daemon_pid("agent-n2")):
        finish_unreported(site)
    wait_for(lambda: attempts(site, job)[0] != "RUNNING", "the end")
    assert attempts(site, job)[0] == state


@pytest.mark.parametrize("option", ["--requeue", "--no-requeue"])
@pytest.mark.parametrize("site", ["sqlite", "postgres"], indirect=True)
def test_a_returning_node_corrects_the_history(site, option):
    site.up(conf=TWO)
    job = site.submit(f"srun true; echo $$ >pid; {BLOCK}; echo run >>runs", "-w", "n2", option)
    pid_in(site, "pid")
    site.kill_daemons("agent-n2")
    finish_unreported(site)
    give_up_on_n2(site, TWO)
    assert attempts(site, job)[0] == "NODE_FAIL"
    site.kill_daemons("controller")
    site.up()
    wait_for(lambda: attempts(site, job) == ["COMPLETED"], "the correction")
    assert site.queue() == [] and site.read("runs") == "run\n"
    assert site.records("State", "-j", job) == [["COMPLETED"]] * 3
    assert site.records("MaxRSS", "-j", f"{job}.batch") != [[""]]


def test_a_script_on_a_node_that_was_given_up_on_gets_no_further(site):
    site.up(conf=TWO)
    job = site.submit(f"echo $$ >pid; {BLOCK}; srun true; touch finished", "-w", "n2", "--no-requeue",
                      env={"BULKHEAD_RETRY_SECONDS": "0"})
    pid_in(site, "pid")
    site.kill_daemons("agent-n2")
    give_up_on_n2(site, TWO)
    site.release()
    wait_for(lambda: "still trying" in site.output(job), "srun to be put off")
    site.up()
    wait_for(lambda: site.run("sinfo", "-h", "-n", "n2", "-o", "%t") == "idle\n", "the node to return")
    assert site.complete("true", "-w", "n2") == ""
    assert attempts(site, job) == ["NODE_FAIL"] and not (site.work / "finished").exists()


def test_a_keeper_that_is_lost_after_the_script_does_not_run_it_again(site):
    epilog = site.work / "epilog"
    epilog.write_text(f"#!/bin/sh\ncd {site.work}; touch clearing; exec sleep 600\n")
    epilog.chmod(0o755)
    site.up(conf=TWO + f"Epilog={epilog}\n")
    job = site.submit(f"echo $$ >pid; {BLOCK}", "-w", "n2")
    keeper = keeper_of(pid_in(site, "pid"))
    site.kill_daemons("agent-n2")
    site.release()
    site.await_file("clearing")
    kill(keeper)
    site.up()
    site.await_end(job)
    assert attempts(site, job) == ["COMPLETED"]


@pytest.mark.parametrize("spawner_lives", [True, False])
def test_a_stopped_keeper_does_not_keep_a_cancelled_job_running(cluster, spawner_lives):
    job = cluster.submit("echo $$ >pid; exec sleep 600")
    script = pid_in(cluster, "pid")
    keeper = keeper_of(script)
    if not spawner_lives:
        kill(parent_of(keeper))
    os.kill(keeper, signal.SIGSTOP)
    cluster.run("scancel", job)
    assert cluster.await_end(job) == "CANCELLED"
    assert not is_alive(script)
    assert "uid" not in cluster.field(job, "SystemComment") and "user 0" not in cluster.run("bulkhead", "why", job)


def test_tasks_that_leave_cleanly_in_their_grace_time_were_still_preempted(site):
    site.up(conf=PREEMPTING.replace("Default=YES", "Default=YES GraceTime=600"))
    job = site.submit(f"srun -n1 sh -c 'trap \"exit 0\" TERM; touch up; {BLOCK}'; true", "-w", "n2", "-n8")
    site.await_file("up")
    site.submit(BLOCK, "-p", "urgent", "-w", "n2", "-n8")
    wait_for(lambda: attempts(site, job) == ["PREEMPTED", "PENDING"], "the preemption")


@pytest.mark.parametrize("limits", ["size=4m", "nr_inodes=64"])
def test_a_node_without_room_gives_its_job_back_unbilled_and_returns(site, namespaces, limits):
    node = site.state / "nodes/n1"
    node.mkdir(parents=True)
    site.use_private_mounts(f"mount -t tmpfs -o {limits},mode=755 none {node}")
    site.up(conf=ONE_NODE)
    site.attempt("sh", "-c", f"cd {node}; mkdir fill; cat /dev/zero | head -c 8M >fill/0; touch $(seq -f fill/%g 99)")
    job = site.submit("echo run >>runs", "--no-requeue")
    wait_for(lambda: attempts(site, job, "State,ElapsedRaw") == ["NODE_FAIL|0", "PENDING|0"], "the job to come back")
    assert site.run("sinfo", "-ho", "%T|%E").startswith(f"drained|No space left on device in {node}")
    assert "returns by itself" in site.refusal("scontrol", "update", "NodeName=n1", "State=RESUME")
    site.run("rm", "-r", node / "fill")
    assert site.await_end(job) == "COMPLETED" and site.read("runs") == "run\n"


def test_what_an_attempt_was_granted_is_not_carried_into_the_next(site, namespaces):
    site.up(conf=ONE_NODE + "AllowHostIPC=no\nPartitionName=open Nodes=ALL HostIPC=YES MaxTime=5\n")
    job = site.submit("readlink /proc/self/ns/ipc >new; mv new ipc$SLURM_RESTART_COUNT; exec sleep 600",
                      "-p", "open", "--time=60", "--time-min=1")
    site.await_file("ipc")
    assert site.field(job, "TimelimitRaw") == "5"
    site.run("scontrol", "requeuehold", job)
    wait_for(lambda: site.queue("-t", "PD") == [job], "the requeue")
    site.run("scontrol", "update", f"JobId={job}", "Partition=main", "StartTime=now")
    site.run("scontrol", "release", job)
    site.await_file("ipc1")
    assert site.read("ipc").strip() == os.readlink("/proc/self/ns/ipc") != site.read("ipc1").strip()
    assert site.field(job, "TimelimitRaw") == "60"


@pytest.mark.parametrize("command, status, state", [("salloc", 0, "COMPLETED"), ("salloc", 3, "FAILED"),
                                                    ("srun", 0, "COMPLETED")])
def test_a_command_that_ends_while_the_controller_is_away_is_not_billed_for_that(cluster, command, status,
                                                                                 state):
    cluster.submit(f"touch timing; {BLOCK}; sleep 5; touch late")
    cluster.await_file("timing")
    began = time.monotonic()
    holder = cluster.spawn(command, "sh", "-c", f"echo $SLURM_JOB_ID >job; {BLOCK}; exit {status}",
                           env={"BULKHEAD_RETRY_SECONDS": "1"})
    job = pid_in(cluster, "job")
    cluster.kill_daemons("controller")
    cluster.release()
    assert holder.wait() == status
    held = time.monotonic() - began
    cluster.await_file("late")
    cluster.up()
    assert cluster.await_end(job) == state
    assert cluster.field(job, "ExitCode") == f"{status}:0"
    assert int(cluster.field(job, "ElapsedRaw")) <= held + 1


def test_a_correction_keeps_an_amendment_and_only_a_new_state_is_delivered_again(site):
    log = site.work / "ended"
    conf = TWO + f"JobCompType=jobcomp/filetxt\nJobCompLoc={log}\n"
    site.up(conf=conf)
    stale = site.submit("touch running; exec sleep 600", "-w", "n2", "--no-requeue")
    finished = site.submit(f"echo $$ >pid; {BLOCK}", "-w", "n2", "--no-requeue")
    site.await_file("running")
    pid_in(site, "pid")
    site.kill_daemons("agent-n2")
    finish_unreported(site)
    give_up_on_n2(site, conf)
    site.run("sacctmgr", "-i", "modify", "job", f"jobid={finished}", "set", "DerivedExitCode=768", "SystemComment=seen")
    site.up()
    wait_for(lambda: attempts(site, finished) == ["COMPLETED"], "the correction")
    assert attempts(site, finished, "DerivedExitCode,SystemComment") == ["3:0|seen"]
    wait_for(lambda: site.records("MaxRSS", "-j", f"{stale}.batch") != [[""]], "the other exit record")
    last = site.submit("true", "-w", "n1")
    wait_for(lambda: f"JobId={last} " in log.read_text(), "the last line")
    assert sorted(re.findall(r"^JobId=(\d+) .* JobState=(\w+)", log.read_text(), re.M)) == [
        (stale, "NODE_FAIL"), (finished, "COMPLETED"), (finished, "NODE_FAIL"), (last, "COMPLETED")]
