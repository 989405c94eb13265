"""squeue, sinfo, sacct, sprio, sdiag and seff, their documents, and bulkhead why and report."""

import json
import re

import pytest
from harness import ONE_NODE, wait_for

SITE = ONE_NODE + """
Licenses=lic:2
PriorityType=priority/multifactor
PriorityWeightPartition=1000
NodeName=later CPUs=2 State=FUTURE
PartitionName=low Nodes=n1 PriorityJobFactor=1
PartitionName=high Nodes=n1 PriorityJobFactor=4
PartitionName=secret Nodes=n1 Hidden=YES
"""


@pytest.fixture
def cluster(site):
    site.up(conf=SITE)
    return site


def unique_members(pairs):
    assert len(dict(pairs)) == len(pairs), [name for name, _ in pairs]
    return dict(pairs)


def document(cluster, *command):
    parsed = json.loads(cluster.run(*command, "--json"), object_pairs_hook=unique_members)
    assert parsed["errors"] == [] and parsed["meta"]["slurm"]["cluster"] == "test"
    return parsed


def test_squeue_filters(cluster):
    licensed = cluster.submit("true", "-H", "-L", "lic")
    hidden = cluster.submit("true", "-H", "-p", "secret")
    assert cluster.queue("--licenses=lic") == [licensed]
    assert cluster.queue("--hide") == [licensed]
    assert cluster.queue("--reservation=none") == []
    assert cluster.run("squeue", "-h", "--only-job-state", "-j", hidden).split() == [hidden, "PD"]


def test_iterate_lists_again(cluster):
    squeue = cluster.spawn("squeue", "-h", "-i", "1", "-o", "%i")
    assert squeue.stdout.readline() == "\n"
    job = cluster.submit("true", "-H")
    wait_for(lambda: squeue.stdout.readline() == f"{job}\n", "the new job")
    assert "--iterate=0" in cluster.refusal("sinfo", "-i", "0")


def test_a_waiting_job_has_an_estimate_and_a_priority_in_each_partition(cluster):
    running = cluster.start("", "-c8", "-t", "30")
    waiting = cluster.submit("true", "-t", "5", "-p", "low,high")
    end = cluster.run("squeue", "-h", "-j", running, "-o", "%e").strip()
    assert cluster.run("squeue", "-h", "--start", "-o", "%i %S %Y").split() == [waiting, end, "n1"]
    assert f"StartTime={end}" in cluster.run("scontrol", "show", "job", waiting)
    assert cluster.run("sprio", "-h", "-S", "-Y", "-o", "%r %P %p").splitlines() == [
        "high 1000 1.0000000", "low 250 0.2500000"]
    assert cluster.run("sprio", "-hw").split() == ["Weights", "1", "1000"]
    assert cluster.run("squeue", "-hP", "-t", "PD", "-S", "-p", "-o", "%P").split() == ["high", "low"]
    assert cluster.run("bulkhead", "why", waiting).strip().endswith(".")


def test_future_nodes_are_listed_on_request(cluster):
    assert cluster.run("sinfo", "-h", "-p", "main", "-o", "%N").split() == ["n1"]
    assert cluster.run("sinfo", "-hF", "-n", "later", "-p", "main", "-o", "%t").split() == ["futr"]


def test_sacct_filters_and_stored_text(cluster):
    small = cluster.submit("echo small", "-H", "-t", "5", "--wckey=w", env={"MARK": "a b"})
    large = cluster.submit("true", "-H", "-t", "20", "-c4", "--array=1-2")

    def ids(*options):
        return [job for [job] in cluster.records("JobID", "-j", f"{small},{large}", *options)]

    assert ids("-I", "1") == ids("-k", "5") == ids("-W", "w") == [small]
    assert ids("-I", "2-8") == ids("-k", "6", "-K", "30") == [f"{large}_[1-2]"]
    assert ids("--array", "-i", "1") == [small, f"{large}_1", f"{large}_2"]
    assert ids("-g", "54321") == ids("-s", "STAGE_OUT") == []
    assert "echo small" in cluster.run("sacct", "-B", "-j", small)
    assert "\nMARK=a b\n" in cluster.run("sacct", "--env-vars", "-j", small)
    assert "MIN-MAX" in cluster.refusal("sacct", "-I", "many")


def test_documents(cluster):
    ended = cluster.submit("exit 3")
    cluster.await_end(ended)
    job = cluster.start("", "-c2", "-t", "9", "-L", "lic", "-J", "a\"\udcff\x1b")
    [listed] = document(cluster, "squeue")["jobs"]
    assert (listed["job_id"], listed["job_state"]) == (int(job), ["RUNNING"])
    assert listed["name"] == "a\"\ufffd\x1b"
    assert listed["time_limit"] == {"set": True, "infinite": False, "number": 9}
    assert listed["job_resources"]["nodes"]["allocation"][0]["cpus"]["count"] == 2
    assert document(cluster, "scontrol", "show", "job", job)["jobs"][0]["nodes"] == "n1"
    assert document(cluster, "squeue", "-s")["steps"][0]["id"] == f"{job}.batch"

    [record] = document(cluster, "sacct", "-j", ended)["jobs"]
    assert record["state"]["current"] == ["FAILED"] and record["time"]["limit"]["infinite"]
    assert record["steps"][0]["exit_code"]["return_code"]["number"] == 3
    assert {"type": "cpu", "name": "", "id": 1, "count": 1} in record["tres"]["allocated"]

    [group] = document(cluster, "sinfo", "-p", "low")["sinfo"]
    assert (group["nodes"]["nodes"], group["cpus"]["idle"]) == (["n1"], 6)
    [node] = document(cluster, "scontrol", "show", "node")["nodes"]
    assert (node["state"], node["alloc_cpus"]) == (["MIXED"], 2)
    [high] = document(cluster, "scontrol", "show", "partition", "high")["partitions"]
    assert high["priority"]["job_factor"] == 4
    assert document(cluster, "scontrol", "show", "licenses")["licenses"][0]["Free"] == 1
    assert document(cluster, "scontrol", "ping")["pings"][0]["responding"]
    assert document(cluster, "sdiag")["statistics"]["jobs_submitted"] == 2
    assert f"\n    job_id: {job}\n" in cluster.run("squeue", "--yaml")
    assert "v0.0.12" in cluster.refusal("squeue", "--json=v0.0.12")


def test_sdiag_counts_until_it_is_reset(cluster):
    cluster.complete("true")
    text = cluster.run("sdiag")
    assert "Jobs completed: 1\n" in text and re.search(r"\tresident +[1-9]\d+ ", text)
    cluster.run("sdiag", "--reset")
    assert "Jobs completed: 0\n" in cluster.run("sdiag")


def test_why_and_report_summarise_an_array(cluster):
    array = cluster.submit("exit $((SLURM_ARRAY_TASK_ID / 3))", "--array=1-4", "--mem=300", "-t9")
    cluster.await_end(array)
    completed, failed = cluster.run("bulkhead", "why", array).splitlines()
    assert completed.startswith("2 of 4 tasks COMPLETED (1-2): ")
    assert failed.startswith("2 of 4 tasks FAILED (3-4): ") and "exit code 1" in failed
    report = json.loads(cluster.run("bulkhead", "report", "--json", array))
    assert report["states"] == {"COMPLETED": 2, "FAILED": 2}
    assert report["memory"]["requested_bytes"] == 300 << 20
    assert 0 < report["suggested"]["minutes"] < 9
    assert "\nSuggested: " in cluster.run("bulkhead", "report", f"{array}_1")
    assert "State: FAILED (exit code 1)\nCores: 1\n" in cluster.run("seff", f"{array}_3")
    assert " of 300.00 MB (300.00 MB/node)\n" in cluster.run("seff", array)


def test_why_names_who_cancelled(cluster):
    job = cluster.submit("true", "-H")
    assert "not available for jobs in the PENDING state" in cluster.run("seff", job)
    cluster.run("scancel", job)
    user = cluster.run("id", "-un").strip()
    assert cluster.run("bulkhead", "why", job) == (
        f"Job {job} was cancelled by {user} before it started.\n")
    assert "Job 999 not found" in cluster.refusal("bulkhead", "why", "999")


def test_an_account_is_found_in_any_letter_case(cluster):
    job = cluster.submit("true", "--hold", "-A", "Physics")
    for account in "Physics", "physics":
        assert cluster.run("squeue", "-hA", account, "-o", "%i").split() == [job]
    cluster.run("scancel", "-A", "PHYSICS")
    cluster.await_empty_queue()
