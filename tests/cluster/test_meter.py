"""What a job's record says that it has used, where the plain ways of counting miss something."""

import json
import re

import pytest

from harness import BLOCK, TWO_LOCAL_NODES, kill, read_process_file, wait_for

MB = 1 << 20
UNWAITED = """python3 -ISc 'import os, signal, time
signal.signal(signal.SIGCHLD, signal.SIG_IGN)
if os.fork() == 0:
    while time.process_time() < 0.3: pass
    os._exit(0)
try: os.wait()
except ChildProcessError: pass'"""


def seconds(text):
    minutes, rest = text.split(":")[-2:]
    return 60 * int(minutes) + float(rest)


def by_step(site, job, name):
    return {step.partition(".")[2]: value for step, value in site.records(f"JobID,{name}", "--noconvert", "-j", job)}


def memory_points(site, job):
    timeline = json.loads(site.run("bulkhead", "report", "--json", job))["timeline"]
    return [point["memory_bytes"] or 0 for point in (timeline or {}).get("points", [])]


def await_more_points(site, job, count):
    wanted = len(memory_points(site, job)) + count
    wait_for(lambda: len(memory_points(site, job)) >= wanted, "the timeline to grow")


def test_children_that_nobody_waits_for_are_counted(memory_cgroup, cluster):
    job = cluster.submit(f"{UNWAITED}; srun {UNWAITED}; srun true")
    assert cluster.await_end(job) == "COMPLETED"
    used = {step: seconds(text) for step, text in by_step(cluster, job, "TotalCPU").items()}
    assert min(used["batch"], used["0"]) >= 0.3 > used["1"] and used[""] >= 0.6


def test_a_job_whose_keeper_is_killed_has_its_figures(memory_cgroup, cluster, misbehave):
    step = f"srun sh -c '{misbehave} hog 30 0; touch held; sleep 600' &"
    job = cluster.start(f"{UNWAITED}; echo $PPID; {step}", "--no-requeue")
    cluster.await_file("held")
    keeper = int(cluster.output(job).split()[0])
    assert read_process_file(keeper, "comm") == "bulkhead-keeper\n"
    kill(keeper)
    assert cluster.await_end(job) == "NODE_FAIL"
    used = by_step(cluster, job, "TotalCPU")
    assert min(seconds(used[""]), seconds(used["batch"])) >= 0.3
    assert 25 * MB < int(by_step(cluster, job, "MaxRSS")["0"]) < 45 * MB


def test_sentences_and_totals_count_all_steps_and_nodes(memory_cgroup, site):
    site.up(conf=TWO_LOCAL_NODES)
    task = "python3 -ISc 'import os, time; x = b\"a\" * (40 << 20); open(os.environ[\"SLURMD_NODENAME\"], \"w\"); time.sleep(600)'"
    job = site.submit(f"srun {task}", "-N2")
    site.await_file("n1")
    site.await_file("n2")
    site.run("scancel", job)
    assert site.await_end(job) == "CANCELLED"
    [here] = re.findall(r"The job .* up to ([\d.]+) MB of memory on one of its nodes", site.output(job))
    [(total, most)] = re.findall(r"up to ([\d.]+) MB of memory in all, and ([\d.]+) MB on one node",
                                 site.field(job, "SystemComment"))
    assert 40 <= float(here) <= float(most) < 80 <= float(total)
    assert int(re.search(r"\bmem=(\d+)", by_step(site, job, "TRESUsageInTot")["0"])[1]) >= 80 * MB
    assert int(by_step(site, job, "MaxRSS")["0"]) < 80 * MB


def test_a_kill_is_in_the_timeline_once(memory_cgroup, cluster):
    job = cluster.submit(f"tail /dev/zero; touch killed; {BLOCK}; exit 137", "--mem=60")
    cluster.await_file("killed")
    await_more_points(cluster, job, 3)
    cluster.release()
    assert cluster.await_end(job) == "OUT_OF_MEMORY"
    assert f"oom_kill event in StepId={job}.batch." in cluster.output(job)
    points = memory_points(cluster, job)
    assert max(points) == 60 * MB > 2 * points[-1]


@pytest.mark.parametrize("is_need", [True, False])
def test_a_spike_between_readings_is_told_from_a_file(memory_cgroup, cluster, misbehave, is_need):
    burst = f"{misbehave} hog 60 0" if is_need else "head -c 60M /dev/zero >brief; rm brief"
    job = cluster.submit(f"until [ -e calm ]; do sleep 0.05; done; {burst}; touch spiked; {BLOCK};"
                         "head -c 80M /dev/zero >file", "--mem=300")
    await_more_points(cluster, job, 2)
    (cluster.work / "calm").touch()
    cluster.await_file("spiked")
    await_more_points(cluster, job, 3)
    cluster.release()
    assert cluster.await_end(job) == "COMPLETED"
    for most in int(by_step(cluster, job, "MaxRSS")["batch"]), max(memory_points(cluster, job)):
        assert (most > 45 * MB) == is_need


RANK = """
import os, time
rank = os.environ["SLURM_PROCID"]
if rank == "3" and os.fork() != 0:
    os.wait()
    os._exit(0)
held = b"a" * (40 << 20 if rank == "3" else 0)
while rank != "1" and time.process_time() < 0.3:
    pass
open("ready" + rank, "w")
while not os.path.exists("go"):
    time.sleep(0.1)
"""


def test_the_fat_rank_and_the_idle_one_are_named(memory_cgroup, site):
    site.up(conf=TWO_LOCAL_NODES)
    (site.work / "rank.py").write_text(RANK)
    job = site.submit("srun python3 -IS rank.py", "-N2", "--ntasks-per-node=2")
    for rank in range(4):
        site.await_file(f"ready{rank}")
    fields = "MaxRSSNode,MaxRSSTask,MinCPUNode,MinCPUTask"
    assert site.run("sstat", "-nP", "-j", f"{job}.0", "-o", fields) == "n2|3|n1|1\n"
    site.release()
    assert site.await_end(job) == "COMPLETED"
    assert site.records(fields, "-j", f"{job}.0") == [["n2", "3", "n1", "1"]]
    total = int(re.search(r"\bmem=(\d+)", by_step(site, job, "TRESUsageInTot")["0"])[1])
    assert 40 * MB < int(by_step(site, job, "MaxRSS")["0"]) < min(60 * MB, total)


def test_the_ranks_of_a_short_step_are_named_too(site):
    site.up(conf=TWO_LOCAL_NODES)
    task = """sh -c '[ $SLURM_PROCID != 1 ] || python3 -ISc "x = b\\"a\\" * (30 << 20)"; true'"""
    job = site.submit(f"srun {task}", "-N1", "-n2")
    assert site.await_end(job) == "COMPLETED"
    assert by_step(site, job, "MaxRSSTask")["0"] == "1"
