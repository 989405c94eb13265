"""A store that has vanished, gone back in time or been damaged is not served as if all were well."""

import re
import shutil
import sqlite3
import time
from contextlib import closing

import pytest

from harness import ONE_NODE, is_alive, wait_for
from hosts import network  # noqa: F401
from postgres import on_postgres
from twin_site import is_listening, twins  # noqa: F401

on_sqlite = pytest.mark.parametrize("site", ["sqlite"], indirect=True)


def check_refusal(errors, finding):
    assert finding in errors and "bulkhead restore" in errors and "bulkhead accept-loss" in errors


def damage(cluster, job):
    with closing(sqlite3.connect(cluster.state / "store/bulkhead.db")) as store, store:
        store.execute("UPDATE jobs SET record = x'ff' WHERE attempt >> 31 = ?", (int(job),))


@on_sqlite
@pytest.mark.parametrize("lost, finding", [("", "is missing or empty"),
                                           ("bulkhead.db-wal", "lacks its last")])
def test_jobs_go_on_while_the_store_is_away(cluster, lost, finding):
    cluster.down()  # which moves the first commits from the log to the file
    cluster.up()
    job = cluster.start("echo $$ >pid")
    cluster.kill_daemons("controller")
    path, kept = cluster.state / "store" / lost, cluster.directory / "kept"
    path.rename(kept)
    check_refusal(cluster.refusal("bulkhead", "up"), finding)
    assert is_alive(int(cluster.read("pid")))
    kept.rename(path)
    cluster.up()
    cluster.release()
    assert cluster.await_end(job) == "COMPLETED"


@on_sqlite
def test_a_cluster_starts_afresh_on_purpose_and_gives_no_id_again(cluster):
    last = cluster.submit("true", "--hold")
    cluster.down()
    shutil.rmtree(cluster.state / "store")
    (cluster.work / "site.cfg").write_text("Cluster - 'test'\n")
    check_refusal(cluster.refusal("bulkhead", "import", "--accounts", "site.cfg"), "missing")
    assert f"ids above {last}" in cluster.run("bulkhead", "accept-loss")
    cluster.up()
    assert cluster.queue() == []
    assert int(cluster.submit("true")) == int(last) + 1


@on_sqlite
def test_a_node_tells_when_the_witness_has_gone_with_the_store(cluster):
    job = cluster.start("echo $$ >pid")
    cluster.kill_daemons("controller")
    shutil.rmtree(cluster.state / "store")
    (cluster.state / "witness").unlink()
    cluster.attempt("bulkhead", "up")
    log = cluster.state / "controller.log"
    wait_for(lambda: f"a node has job {job}" in log.read_text(), "the controller to give up")
    wait_for(lambda: not is_alive(cluster.daemon_pid("controller")), "the controller to end")
    check_refusal(cluster.refusal("bulkhead", "up"), f"got to job {job}")
    assert is_alive(int(cluster.read("pid")))
    cluster.run("bulkhead", "accept-loss")
    cluster.up()
    assert int(cluster.submit("true")) == int(job) + 1


@on_postgres
def test_an_emptied_database_is_refused(cluster, postgres):
    last = cluster.submit("true", "--hold")
    cluster.down()
    cluster.postgres = postgres.new_store()
    check_refusal(cluster.refusal("bulkhead", "up", "--conf", cluster.configure(ONE_NODE)),
                  "is missing or empty")
    cluster.run("bulkhead", "accept-loss")
    cluster.up()
    assert int(cluster.submit("true")) == int(last) + 1


def test_a_standby_does_not_take_over_a_store_that_has_gone_back(twins):  # noqa: F811
    login = twins.start()
    leader = twins.await_leader()
    standby = twins.other(leader)
    job = login.submit("true", "--hold")
    wait_for(lambda: standby.attempt("cat", "/var/lib/bulkhead/witness").stdout.split()[3:4] == [job],
             "the standby to note the job")
    if twins.postgres:
        twins.query("DELETE FROM jobs; UPDATE stamp SET commits = 0")
    else:
        standby.run("sh", "-ec", "cd $0/bulkhead; rm witness; : >bulkhead.db-wal", twins.store_disk)
    leader.stop("controller")
    standby.await_log("controller", "bulkhead accept-loss")
    assert not is_listening(standby)
    standby.stop("controller")
    standby.run("bulkhead", "accept-loss")
    leader.start_controller()
    assert int(login.submit("true", "--hold")) == int(job) + 1


@on_sqlite
def test_a_restored_cluster_runs_nothing_twice_and_gives_no_id_again(cluster):
    running = cluster.start("echo ran >>first")
    waiting = cluster.submit("echo ran >>second", "-d", running)
    cluster.run("bulkhead", "backup", "backup.db")
    backed_up = time.time()
    cluster.release()
    cluster.await_end(waiting)
    last = cluster.submit("sleep 3")
    cluster.await_end(last)
    cluster.down()
    shutil.rmtree(cluster.state / "store")
    assert "Held 2 job records" in cluster.run("bulkhead", "restore", "backup.db")
    cluster.up()
    cluster.await_reason(running, "JobHeldUser")
    cluster.await_reason(waiting, "JobHeldUser")
    assert "may have run already" in cluster.run("scontrol", "show", "job", waiting)
    assert int(cluster.submit("true")) == int(last) + 1
    assert cluster.read("first") == cluster.read("second") == "ran\n"
    cause, end = cluster.run("sacct", "-nPXD", "-j", running, "-o", "Cause,End",
                             env={"SLURM_TIME_FORMAT": "%s"}).split()[0].split("|")
    assert cause == "end_lost" and int(end) <= backed_up


@on_sqlite
@pytest.mark.parametrize("removal", ["rm -r store", "rm store/bulkhead.db-wal", "mv store/bulkhead.db .",
                                     "cp store/bulkhead.db copy; mv copy store/bulkhead.db"])
def test_a_store_that_is_taken_from_its_controller_is_saved(cluster, removal):
    running = cluster.start("true")
    waiting = cluster.submit("true", "--hold")
    controller = cluster.daemon_pid("controller")
    cluster.run("env", "-C", cluster.state, "sh", "-c", removal)
    cluster.refusal("sbatch", "--wrap", "true", env={"BULKHEAD_RETRY_SECONDS": "0"})
    wait_for(lambda: not is_alive(controller), "the controller to end")
    [copy] = re.findall("bulkhead restore (.*)'", (cluster.state / "controller.log").read_text())
    shutil.rmtree(cluster.state / "store", ignore_errors=True)
    assert "lost" not in cluster.run("bulkhead", "restore", copy)
    cluster.up()
    cluster.release()
    assert cluster.await_end(running) == "COMPLETED"
    cluster.await_reason(waiting, "JobHeldUser")


@on_sqlite
def test_restore_keeps_a_log_that_was_left_behind(cluster):
    cluster.run("bulkhead", "backup", "backup.db")
    job = cluster.submit("true", "--hold")
    cluster.kill_daemons("controller")
    store, kept = cluster.state / "store/bulkhead.db", cluster.directory / "kept"
    store.rename(kept)
    assert "bulkhead.db-wal may hold" in cluster.refusal("bulkhead", "restore", "backup.db")
    kept.rename(store)
    cluster.up()
    cluster.await_reason(job, "JobHeldUser")


@on_sqlite
@pytest.mark.parametrize("harm", ["UPDATE blobs SET bytes = CAST(replace(bytes, 'right', 'wrong') AS BLOB)",
                                  "DELETE FROM blobs"])
def test_a_damaged_script_never_runs_and_stops_nothing_else(cluster, harm):
    job = cluster.submit("echo right", "--hold")
    cluster.down()
    with closing(sqlite3.connect(cluster.state / "store/bulkhead.db")) as store, store:
        store.execute(harm)
    cluster.up()
    cluster.run("scontrol", "release", job)
    assert cluster.await_end(job) == "FAILED"
    assert "is damaged in the store" in cluster.run("bulkhead", "why", job)
    assert "Removed 1 job" in cluster.run("bulkhead", "purge", "--before", "tomorrow", "--archive", "old.db")
    assert cluster.complete("echo right") == "right\n"


@on_sqlite
def test_a_damaged_record_is_named_and_hides_no_other(cluster):
    ended = cluster.submit("true")
    cluster.await_end(ended)
    broken, sound = (cluster.submit("true", "--hold", "-J", "sound") for _ in range(2))
    cluster.down()
    damage(cluster, ended)
    damage(cluster, broken)
    check_refusal(cluster.refusal("bulkhead", "up"), f"the record of job {broken} is damaged")
    assert f"job {broken}" in cluster.run("bulkhead", "accept-loss")
    cluster.up()
    assert cluster.records("JobID,JobName,State", "-X", "-j", f"{ended},{broken},{sound}") == [
        [ended, "(damaged record)", "COMPLETED"], [broken, "(damaged record)", "FAILED"],
        [sound, "sound", "PENDING"]]
    assert "damaged" in cluster.run("bulkhead", "why", ended)
    for listing in ("sacct --json", "sacct -l", "scontrol show job", "squeue -t all --json",
                    "sreport cluster AccountUtilizationByUser End=now"):
        cluster.run(*listing.split())
