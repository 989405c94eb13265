"""`bulkhead backup`, `restore` and `copy-store`."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from harness import ONE_NODE
from postgres import on_both_stores

FIELDS = "JobID,JobName,State,ExitCode,Account,Submit"


def populate(cluster):
    """Returns a job that is held."""
    cluster.run("sacctmgr", "-i", "add", "account", "lab")
    cluster.await_end(cluster.submit("srun true; exit 3", "--array=1-2"))
    return cluster.submit("echo $WORD", "--hold", env={"WORD": "kept"})


def describe(cluster):
    return cluster.records(FIELDS, "-a"), cluster.run("sacctmgr", "-nP", "show", "account")


def check_it_goes_on(cluster, held):
    cluster.run("scontrol", "release", held)
    assert cluster.await_end(held) == "COMPLETED"
    assert cluster.output(held) == "kept\n"
    assert int(cluster.submit("true")) == int(held) + 1


@on_both_stores
def test_a_backup_restores_the_cluster(cluster, request):
    held = populate(cluster)
    before = describe(cluster)
    cluster.run("bulkhead", "backup", "backup.db")
    assert (cluster.work / "backup.db").stat().st_mode & 0o077 == 0
    cluster.submit("true", "--hold")
    assert "being served" in cluster.refusal("bulkhead", "restore", "backup.db")
    cluster.down()
    assert "holds a cluster already" in cluster.refusal("bulkhead", "restore", "backup.db")

    shutil.rmtree(cluster.state)
    if cluster.postgres:
        cluster.postgres = request.getfixturevalue("postgres").new_store()
    conf = cluster.configure(ONE_NODE)
    assert "3 job records" in cluster.run("bulkhead", "restore", "--conf", conf, "backup.db")
    cluster.up()
    assert describe(cluster) == before
    check_it_goes_on(cluster, held)


@on_both_stores
def test_a_backup_under_load_is_of_one_moment(cluster):
    cluster.submit("true", "--array=1-60%4", "-o", "/dev/null")
    for number in range(4):
        cluster.run("bulkhead", "backup", f"{number}.db")
        with closing(sqlite3.connect(cluster.work / f"{number}.db")) as backup:
            [[jobs, uses, strays]] = backup.execute(
                "SELECT (SELECT count(*) FROM jobs), (SELECT sum(jobs) FROM blob_uses),"
                " (SELECT count(*) FROM steps WHERE attempt NOT IN (SELECT attempt FROM jobs))")
        assert (uses, strays) == (2 * jobs, 0)
    cluster.await_empty_queue()


def test_a_backup_replaces_no_file_and_leaves_none_when_it_fails(cluster):
    (cluster.work / "taken").write_text("mine")
    (cluster.work / "link").symlink_to("elsewhere")
    assert "exists already" in cluster.refusal("bulkhead", "backup", "taken")
    assert "exists" in cluster.refusal("bulkhead", "backup", "link")
    assert "No such file" in cluster.refusal("bulkhead", "backup", "no/folder")
    assert sorted(path.name for path in cluster.work.iterdir()) == ["link", "taken"]
    assert cluster.read("taken") == "mine"


@pytest.mark.root
def test_a_user_cannot_have_the_controller_write_a_file(cluster):
    assert "permission denied" in cluster.refusal("bulkhead", "backup", "b.db", user="nobody")
    cluster.run("sacctmgr", "-i", "add", "user", "nobody", "account=root", "adminlevel=admin")
    assert "SlurmUser" in cluster.refusal("bulkhead", "backup", "b.db", user="nobody")
    assert not list(cluster.work.iterdir())


@pytest.mark.parametrize("site", ["sqlite"], indirect=True)
def test_a_cluster_moves_to_postgres_with_a_job_running(cluster, postgres):
    running = cluster.start("true")
    held = populate(cluster)
    before = describe(cluster)
    cluster.postgres = postgres.new_store()
    conf = cluster.configure(ONE_NODE)
    assert "being served" in cluster.refusal("bulkhead", "copy-store")
    assert "being served" in cluster.refusal(
        "bulkhead", "copy-store", "--state", cluster.directory / "other", "--conf", conf,
        "--from", cluster.state / "store/bulkhead.db")
    assert postgres.query("SELECT to_regclass('leader') IS NULL", cluster.postgres) == "t"
    cluster.down("--keep-jobs")
    assert "bulkhead copy-store" in cluster.refusal("bulkhead", "up")

    assert "4 job records" in cluster.run("bulkhead", "copy-store")
    old = cluster.state / "store/bulkhead.db.copied"
    assert "holds a cluster already" in cluster.refusal("bulkhead", "copy-store", "--from", old)
    cluster.up()
    assert describe(cluster) == before
    assert "is in use by" in cluster.refusal(
        "bulkhead", "restore", "--state", cluster.directory / "other", "--conf", conf, old)
    cluster.release()
    assert cluster.await_end(running) == "COMPLETED"
    check_it_goes_on(cluster, held)
