"""Old jobs: `bulkhead purge`, and those that only the store knows."""

import sqlite3
from contextlib import closing

import pytest

from harness import ONE_NODE, wait_for
from postgres import on_both_stores

EVER = ("-a", "-X", "-S", "2001-01-01", "-E", "2100-01-01")


def count(site, table):
    with closing(sqlite3.connect(site.state / "store/bulkhead.db")) as store:
        return store.execute(f"SELECT count(*) FROM {table}").fetchone()[0]


@pytest.fixture
def old_site(site):
    """Its jobs are moved far into the past, by the column that a purge looks at."""
    site.postgres = None
    site.up(conf=ONE_NODE)
    site.await_end(site.submit("true"))
    site.await_end(site.submit("exit 3", "--array=1-2"))
    assert site.submit("exit 3", "--hold") == "4"
    site.down()
    with closing(sqlite3.connect(site.state / "store/bulkhead.db")) as store:
        store.executescript("UPDATE jobs SET end_time = 1100000000 WHERE end_time > 0")
    return site


def test_purge_job_after_keeps_recent_jobs_and_the_scripts_that_live_ones_share(old_site):
    old_site.up(conf=ONE_NODE + "PurgeJobAfter=30days\n")
    wait_for(lambda: old_site.records("JobID", "-X", "-j", "1,2,3,4") == [["4"]], "the purge")
    assert "exit 3" in old_site.run("scontrol", "write", "batch_script", "4", "-")
    assert count(old_site, "blobs") == 2
    recent = old_site.submit("true")
    old_site.await_end(recent)
    old_site.run("scontrol", "reconfigure")
    assert old_site.field(recent, "State") == "COMPLETED"


@on_both_stores
def test_purged_jobs_can_be_read_in_the_archive_and_their_ids_stay_taken(cluster, request):
    running = cluster.start("true")
    ended = cluster.submit("exit 4", "-J", "bygone")
    cluster.await_end(ended)
    archive = cluster.directory / "old/store/bulkhead.db"
    archive.parent.mkdir(parents=True)
    report = cluster.run("bulkhead", "purge", "--before", "now+60", "--archive", archive)
    assert report.startswith("Removed 1 job record,")
    assert archive.stat().st_mode & 0o077 == 0
    assert cluster.records("JobID", *EVER) == [[running]]
    assert cluster.run("bulkhead", "up", "--state", archive.parent.parent, "--", "sacct", "-nP",
                       "-j", ended, "-o", "JobName,ExitCode") == "bygone|4:0\nbatch|4:0\n"

    cluster.release()
    assert cluster.await_end(running) == "COMPLETED"
    cluster.down()
    cluster.run("bulkhead", "purge", "--before", "now+60")
    for table in ("jobs", "steps", "blobs", "submissions"):
        if cluster.postgres:
            server = request.getfixturevalue("postgres")
            assert server.query(f"SELECT count(*) FROM {table}", cluster.postgres) == "0"
        else:
            assert count(cluster, table) == 0
    cluster.up()
    assert int(cluster.submit("true")) == int(ended) + 1


@pytest.mark.parametrize("site", ["sqlite"], indirect=True)
def test_only_one_process_writes_to_a_file_during_a_purge(cluster):
    cluster.await_end(cluster.submit("true"))
    assert cluster.run("bulkhead", "purge", "--before", "now+60") == "Removed 1 job record.\n"
    assert "purged 1 job records" in (cluster.state / "controller.log").read_text()


def test_purge_says_what_is_wrong(site):
    assert "expected a time" in site.refusal("bulkhead", "purge", "--before", "once")
    assert "bulkhead.db" in site.refusal("bulkhead", "purge", "--before", "now")


@on_both_stores
def test_a_job_that_only_the_store_knows_can_be_requeued(cluster):
    job = cluster.submit("true")
    cluster.await_end(job)
    cluster.run("scontrol", "requeuehold", job)
    assert cluster.queue() == [job]
    assert cluster.records("State", "-X", "-j", job) == [["PENDING"]]
