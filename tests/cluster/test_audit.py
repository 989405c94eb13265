"""The audit trail, `sacctmgr modify job`, and JobCompType."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from harness import BLOCK, ONE_NODE, TWO_LOCAL_NODES, wait_for
from postgres import on_both_stores

STRANGER = "nobody"


def show(cluster, words, **how):
    return cluster.run("sacctmgr", "-nP", "show", *words.split(), **how).splitlines()


def run_all(cluster, *commands):
    for command in commands:
        cluster.run(*command.split())


def history(cluster):
    return [show(cluster, what) for what in ("transactions", "events", "reservations", "assoc")]


@on_both_stores
def test_each_change_is_recorded_once_and_a_refused_one_is_not(cluster):
    job = cluster.submit("true", "--hold")
    partition = cluster.run("sinfo", "-ho", "%R").strip()
    run_all(cluster, "sacctmgr -i add qos q MaxJobs=3", "sacctmgr -i modify qos q set MaxJobs=5",
            f"scontrol update JobId={job} TimeLimit=5", f"scancel {job}",
            "scontrol update NodeName=n1 Comment=new",
            f"scontrol update PartitionName={partition} State=DOWN",
            "scontrol create reservation ReservationName=r StartTime=now Duration=5 Nodes=n1 Users=root",
            "scontrol delete ReservationName=r", "scontrol reconfigure")
    cluster.refusal("scontrol", "hold", job)
    cluster.refusal("scontrol", "update", "NodeName=n1", "State=RESUME")
    cluster.run("sacctmgr", "add", "qos", "rehearsed", stdin="n\n")
    assert show(cluster, "transactions format=Action") == [
        "Add QOS", "Modify QOS", "Modify Job", "Cancel Job", "Modify Node", "Modify Partition",
        "Add Reservation", "Remove Reservation", "Reconfigure"]
    assert show(cluster, "transactions format=Where,Info")[1:6] == [
        "q|MaxJobsPerUser=5 (was 3)", f"{job}|TimeLimit=00:05:00", f"{job}|", "n1|Comment='new'",
        f"{partition}|State=DOWN (was UP)"]
    assert set(show(cluster, "transactions format=Actor")) == {cluster.run("id", "-un").strip()}
    assert show(cluster, "transactions end=now-1hour") == show(cluster, "transactions actor=x") == []
    assert show(cluster, "reservations format=Name,NodeNames") == ["r|n1"]
    assert f"Cancel Job {job}" in (cluster.state / "controller.log").read_text()


@on_both_stores
def test_the_trail_and_other_clusters_are_backed_up_and_the_trail_is_purged(cluster, request):
    run_all(cluster, "sacctmgr -i add cluster far", "sacctmgr -i add account lab cluster=far",
            "scontrol update NodeName=n1 State=DRAIN Reason=fan",
            "scontrol update NodeName=n1 State=DOWN Reason=smoke")
    before = history(cluster)
    cluster.run("bulkhead", "backup", "backup.db")
    cluster.down()
    shutil.rmtree(cluster.state)
    if cluster.postgres:
        cluster.postgres = request.getfixturevalue("postgres").new_store()
    cluster.run("bulkhead", "restore", "--conf", cluster.configure(ONE_NODE), "backup.db")
    cluster.up()
    assert history(cluster) == before
    assert show(cluster, "events format=State,Reason") == ["DRAIN|fan", "DOWN|smoke"]

    cluster.run("bulkhead", "purge", "--before", "now-1hour")
    assert history(cluster) == before
    archive = cluster.directory / "old/store/bulkhead.db"
    archive.parent.mkdir(parents=True)
    cluster.run("bulkhead", "purge", "--before", "now+60", "--archive", archive)
    assert show(cluster, "transactions") == []
    assert show(cluster, "events format=Reason,End") == ["smoke|Unknown"]
    assert cluster.run("bulkhead", "up", "--state", archive.parent.parent, "--", "sacctmgr", "-nP",
                       "show", "transactions").splitlines() == before[0]


def test_a_store_without_a_trail_gets_one_and_a_damaged_entry_is_shown_as_such(site):
    site.postgres = None
    site.up(conf=ONE_NODE)
    for damage in "DROP TABLE trail; DROP TABLE other_clusters", "UPDATE trail SET record = x'ff'":
        site.run("scontrol", "update", "NodeName=n1", "Comment=new")
        site.down()
        with closing(sqlite3.connect(site.state / "store/bulkhead.db")) as store:
            store.executescript(damage)
        site.up()
    assert show(site, "transactions format=Action") == ["(damaged record)"]


def test_a_listing_of_several_pages_is_whole(cluster):
    names = [f"q{number:04}" for number in range(2100)]
    cluster.run("sacctmgr", "-i", "add", "qos", ",".join(names))
    assert show(cluster, "transactions format=Where") == names


def test_a_job_names_the_node_that_failed_it(cluster):
    job = cluster.start("true", "--no-requeue")
    cluster.run("scontrol", "update", "NodeName=n1", "State=DOWN", "Reason=smoke")
    assert cluster.await_end(job) == "NODE_FAIL"
    assert cluster.field(job, "FailedNode") == "n1"
    assert "FailedNode=n1" in cluster.run("scontrol", "show", "job", job)
    assert json.loads(cluster.run("sacct", "--json", "-j", job))["jobs"][0]["failed_node"] == "n1"


@pytest.mark.root
def test_users_amend_only_their_own_jobs_and_private_data_hides_the_rest(site):
    site.up(conf=ONE_NODE + "PrivateData=events\n")
    theirs, mine = site.submit("true"), site.submit("true", user=STRANGER)
    site.await_empty_queue()
    modify = "sacctmgr", "-i", "modify", "job"
    assert "denied" in site.refusal(*modify, f"jobid={theirs}", "set", "Comment=x", user=STRANGER)
    assert "denied" in site.refusal(*modify, f"jobid={mine}", "set", "AdminComment=x", user=STRANGER)
    site.run(*modify, f"jobid={mine}", "set", "Comment=x", "DerivedExitCode=768", user=STRANGER)
    site.run(*modify, f"user={STRANGER}", "set", "AdminComment=" + "y" * 9000, "SystemComment=z")
    assert site.records("Comment,DerivedExitCode,AdminComment,SystemComment", "-aX") == [
        ["", "0:0", "", ""], ["x", "3:0", "y" * 9000, "z"]]
    assert show(site, "transactions format=Actor,Where", user=STRANGER) == [f"{STRANGER}|{mine}"]
    assert "denied" in site.refusal("sacctmgr", "show", "events", user=STRANGER)


def test_each_ended_job_gets_one_line_in_the_completion_file(site):
    log = site.work / "ended"
    site.up(conf=ONE_NODE + f"JobCompType=jobcomp/filetxt\nJobCompLoc={log}\n")
    first = site.submit("exit 3", "-J", "two\nlines")
    site.await_end(first)
    site.run("sacctmgr", "-i", "modify", "job", f"jobid={first}", "set", "Comment=x")
    second = site.submit("true", "--hold")
    site.run("scancel", second)
    wait_for(lambda: log.exists() and f"JobId={second} " in log.read_text(), "the second line")
    failed, cancelled = log.read_text().splitlines()
    assert "Name=two?lines JobState=FAILED" in failed and failed.endswith(" ExitCode=3:0 ")
    assert "JobState=CANCELLED" in cancelled and "NodeList=(null)" in cancelled


def up_with_completion_script(site, conf, body):
    script = site.work / "note"
    script.write_text(f"#!/bin/sh\ncd {site.work}\n{body}\n")
    script.chmod(0o755)
    site.up(conf=conf + f"JobCompType=jobcomp/script\nJobCompLoc={script}\n")


def test_a_slow_completion_script_holds_up_no_job(site):
    up_with_completion_script(site, ONE_NODE, "until [ -e write ]; do sleep 0.1; done\n"
                              'echo "$JOBID $JOBSTATE $EXITCODE $JOBNAME $NODES" >> ended')
    for code in 0, 2:
        site.await_end(site.submit(f"exit {code}", "-J", "$(true)"))
    (site.work / "write").touch()
    site.await_file("ended")
    wait_for(lambda: site.read("ended") == "1 COMPLETED 0:0 $(true) n1\n2 FAILED 2:0 $(true) n1\n",
             "both runs")


def test_a_completion_script_learns_of_files_components_and_earlier_sizes(site):
    up_with_completion_script(
        site, TWO_LOCAL_NODES,
        'echo "$JOBID $JOBSTATE $NODECNT $HETJOBID+$HETJOBOFFSET $STDIN $STDOUT" >> ended')
    site.await_end(site.submit("scontrol update JobId=$SLURM_JOB_ID NumNodes=1", "-N2", "-o", "o%j"))
    site.run("salloc", "-n1", ":", "-n1", "true")
    site.await_file("ended")
    wait_for(lambda: site.read("ended").count("\n") == 4, "four records")
    assert sorted(line.strip() for line in site.read("ended").splitlines()) == [
        f"1 COMPLETED 1 + /dev/null {site.work}/o1", f"1 RESIZING 2 + /dev/null {site.work}/o1",
        "2 COMPLETED 1 2+0", "3 COMPLETED 1 2+1"]


@pytest.mark.root
def test_the_trail_tells_a_user_nothing_of_a_private_job(site):
    site.up(conf=ONE_NODE + "PrivateData=jobs\n")
    job = site.submit("true", "--hold", "-A", "secret")
    site.attempt("scancel", "-n", "other", job, user=STRANGER)
    assert set(show(site, "transactions format=User,Account", user=STRANGER)) <= {"|"}


def test_the_location_of_an_unsupported_completion_plugin_is_not_shown(site):
    site.up(conf=ONE_NODE + "JobCompType=jobcomp/elasticsearch\nJobCompLoc=user:word@host/index\n")
    assert "word@" not in site.run("scontrol", "show", "config")


def test_an_entry_leaves_out_the_jobs_that_were_refused_and_names_such_tasks(cluster):
    array = cluster.submit(f"touch on$SLURM_ARRAY_TASK_ID; {BLOCK}", "--array=1-2%1")
    cluster.await_file("on1")
    held = cluster.submit("true", "--hold")
    cluster.refusal("scontrol", "update", f"JobId={held},99", "Comment=x")
    cluster.refusal("scontrol", "top", array)
    assert show(cluster, "transactions format=Action,Where,Info") == [
        f"Modify Job|{held}|Comment='x'", f"Top Job|{array}|Refused={array}_1"]
