"""Timelines, samples and ledgers on their way from a node to whoever asks."""

import json
import ctypes
import os
import sqlite3
from contextlib import closing

import pytest

from harness import BLOCK, ONE_NODE, TWO_LOCAL_NODES, wait_for
from postgres import on_both_stores
from raw_requests import ask, find

# About 0.4 seconds of CPU time, however busy the machine is.
BURN = "python3 -ISc 'import time\nwhile time.process_time() < 0.4: pass'"
MB = 1 << 20
REFUSAL, JOB_PAGE, CLUSTER_VIEW, TIMELINE, LEDGER = 1, 3, 5, 17, 18

as_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to be several users")


def report(site, job):
    return json.loads(site.run("bulkhead", "report", "--json", job))


def figures(timeline, name):
    return [point[name] for point in (timeline or {}).get("points", []) if point[name] is not None]


def await_figure(site, job, name, least=0):
    def shown():
        timeline = report(site, job)["timeline"]
        return any(figure >= least for figure in figures(timeline, name)) and timeline

    return wait_for(shown, f"{name} in the timeline of job {job}")


def cpu_seconds(timeline):
    interval, length = timeline["interval_ms"], timeline["length_ms"]
    return sum((point["cpu_permille"] or 0) * min(interval, length - index * interval)
               for index, point in enumerate(timeline["points"])) / 1e6


def ask_for_timeline(site, job, **how):
    return ask(site, {18: {3: {1: int(job)}}}, **how)


def ask_for_ledger(site, node, **how):
    return ask(site, {18: {4: {1: node.encode()}}}, **how)


def test_the_last_point_has_the_peak_that_killed_the_job(memory_cgroup, cluster):
    job = cluster.submit(f"{BLOCK}; exec tail /dev/zero", "--mem=60")
    running = await_figure(cluster, job, "stall_permille")
    assert max(figures(running, "memory_bytes")) < 30 * MB
    cluster.release()
    assert cluster.await_end(job) == "OUT_OF_MEMORY"
    timeline = report(cluster, job)["timeline"]
    assert timeline["points"][-1]["memory_bytes"] == timeline["memory_limit_bytes"] == 60 * MB
    assert figures(timeline, "cache_bytes") and not figures(timeline, "gpu_permille")


def test_without_cgroups_memory_and_cpu_are_known_and_the_rest_is_not(site):
    site.give_up_root()
    site.up(conf=ONE_NODE)
    job = site.submit(f"{BURN}; exec python3 -ISc 'import time; kept = b\"x\" * {20 * MB}; time.sleep(600)'")
    await_figure(site, job, "memory_bytes", 20 * MB)
    wait_for(lambda: cpu_seconds(await_figure(site, job, "cpu_permille")) > 0.2, "the CPU time of a child")
    site.run("scancel", job)
    site.await_end(job)
    if "memory_polling" not in site.field(job, "Guarantees"):
        pytest.skip("this user may make memory cgroups")
    assert not figures(report(site, job)["timeline"], "cache_bytes")


def test_a_short_job_has_no_timeline_and_no_row(site):
    site.postgres = None
    site.up(conf=ONE_NODE)

    def run_short_job():
        job = site.submit("true")
        site.await_end(job)
        timeline = report(site, job)["timeline"]
        # On a busy machine even this one may take a second.
        assert not timeline["points"] or timeline["length_ms"] >= 1000
        return not timeline["points"] and job

    job = wait_for(run_short_job, "a job to take under a second")
    with closing(sqlite3.connect(site.state / "store/bulkhead.db")) as store:
        assert not store.execute("SELECT 1 FROM timelines WHERE attempt = ?", [int(job) << 31]).fetchall()


@on_both_stores
def test_two_nodes_count_once_each_across_restarts(site):
    site.up(conf=TWO_LOCAL_NODES)
    job = site.start(f"srun {BURN}", "-N2")
    wait_for(lambda: cpu_seconds(await_figure(site, job, "cpu_permille")) > 0.65, "both nodes' CPU time")
    site.kill_daemons("agent-n1", "controller")
    site.up()
    await_figure(site, job, "cpu_permille")

    # The first node's part is committed, and the second's comes to another controller.
    site.kill_daemons("agent-n2")
    site.release()
    wait_for(lambda: site.queue("-t", "COMPLETING"), "the first node to end")
    partial = report(site, job)["timeline"]
    assert figures(partial, "memory_bytes") and not figures(partial, "cpu_permille"), "half of a sum is shown"
    site.kill_daemons("controller")
    site.up()
    assert site.await_end(job) == "COMPLETED"
    ended = report(site, job)
    used = sum(step["cpu_microseconds"] for step in ended["steps"]) / 1e6
    assert used > 0.8
    assert cpu_seconds(ended["timeline"]) == pytest.approx(used, abs=0.25, rel=0.2)


def test_a_suspended_job_is_still_recorded(cluster):
    job = cluster.start("true")
    cluster.run("scontrol", "suspend", job)
    begun = await_figure(cluster, job, "cpu_permille")["length_ms"]

    def rests():
        timeline = report(cluster, job)["timeline"]
        return timeline and timeline["length_ms"] > begun and figures(timeline, "cpu_permille")[-1] == 0

    wait_for(rests, "a point without work")


def test_a_frozen_keeper_delays_a_report_but_does_not_stop_it(cluster):
    job = cluster.start("echo $PPID")
    keeper = int(cluster.output(job))
    # As by a debugger, since a keeper that is merely stopped is continued.
    ptrace, attach, detach = ctypes.CDLL(None).ptrace, 16, 17
    if ptrace(attach, keeper, None, None) != 0:
        pytest.skip("needs the right to trace a keeper")
    os.waitpid(keeper, 0)
    try:
        assert find(ask_for_timeline(cluster, job), REFUSAL, 2) == b"No answer from n1"
    finally:
        ptrace(detach, keeper, None, None)
    await_figure(cluster, job, "cpu_permille")


def test_a_listing_has_samples_of_running_jobs_if_it_asks(cluster):
    job = cluster.start("true", "--mem=70")

    def sample(wanted):
        return find(ask(cluster, {2: {8: wanted}}), JOB_PAGE, 3, 8)

    found = wait_for(lambda: sample(1), "a sample")
    assert (find(found, 1), find(found, 5)) == (int(job), 70 * MB)
    assert sample(0) is None


@as_root
def test_a_private_jobs_timeline_is_for_its_owner_operators_and_coordinators(site):
    site.up(conf=ONE_NODE + "PrivateData=jobs,nodes\n")
    site.run("sacctmgr", "-i", "add", "account", "lab")
    site.run("sacctmgr", "-i", "add", "user", "nobody,daemon", "account=lab")
    job = site.submit("true", "-A", "lab", "--hold", user="nobody")
    assert find(ask_for_timeline(site, job, user="daemon"), REFUSAL, 2) == b"Invalid job id specified"
    site.run("sacctmgr", "-i", "add", "coordinator", "account=lab", "names=daemon")
    for user in ("nobody", "daemon", "root"):
        assert find(ask_for_timeline(site, job, user=user), TIMELINE) is not None, user
    assert b"denied" in find(ask_for_ledger(site, "n1", user="nobody"), REFUSAL, 2)


@as_root
def test_a_ledger_names_a_private_job_only_to_those_who_may_see_it(site):
    site.up(conf=ONE_NODE + "PrivateData=jobs\n")
    # It never runs, so that the agent has no word of its own on it.
    job = site.submit("true", "--hold", user="nobody")
    site.down()
    path = site.state / "nodes/n1/ledger.json"
    leak = {"window": [], "episodes": [{"caches": {"leaky": 1 << 40}, "jobs": [job]}],
            "jobs": {job: {"name": "secret", "user": "nobody", "start": 1, "end": 2}}}
    path.write_text(json.dumps(json.loads(path.read_text()) | leak))
    site.up()

    for user, name in (("root", b"secret"), ("nobody", b"secret"), ("daemon", None)):
        ledger = wait_for(lambda: find(ask_for_ledger(site, "n1", user=user), LEDGER), "the ledger")
        assert find(ledger, 3, 1) == b"leaky"
        assert (find(ledger, 4, 2), find(ledger, 4, 4)) == (name, 1 << 40)
    assert b"nobody" not in ledger
    lost = wait_for(lambda: find(ask(site, {7: {}}), CLUSTER_VIEW, 2, 8, 9), "the node's readings")
    assert lost > 1 << 39
    assert find(ask_for_ledger(site, "n9"), REFUSAL, 2) == b"Invalid node name specified"
