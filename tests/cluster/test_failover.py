"""Two controllers, each on a host of its own."""

import signal
import sys

import pytest

from harness import BLOCK, PATIENCE, wait_for
from hosts import network  # noqa: F401
from postgres import PASSWORD
from twin_site import CONF, is_listening, mount_small_disk, twins  # noqa: F401

with_postgres = pytest.mark.parametrize("twins", ["postgres"], indirect=True)
with_a_directory = pytest.mark.parametrize("twins", ["shared"], indirect=True)


def test_the_backup_takes_over_from_a_dead_leader_and_hands_back(twins):
    login = twins.start()
    job = login.submit(f"touch started; {BLOCK}; srun echo step; exit 4")
    login.await_file("started")
    held = login.submit("true", "--hold")
    leader = twins.await_leader()
    leader.stop("controller")
    later = login.submit("true", "--hold")
    assert sorted(login.queue()) == [job, held, later]
    assert f"at {leader.name} is DOWN" in login.attempt("scontrol", "ping").stdout
    index = int(leader is twins.second)
    assert "is not standing by" in login.refusal("scontrol", "takeover", index)

    twins.restart_as_standby(leader)
    wait_for(lambda: twins.await_leader()
             and login.attempt("scontrol", "takeover", index).returncode == 0, "the hand-over")
    assert leader.log("controller").count("serving cluster") >= 2
    login.release()
    assert login.await_end(job) == "FAILED"
    assert (login.field(job, "ExitCode"), login.output(job)) == ("4:0", "step\n")

    login.run("bulkhead", "backup", "backup.db")
    assert leader.run("bulkhead", "purge", "--before", "now+60") == "Removed 1 job record.\n"
    assert login.records("JobID", "-X", "-j", f"{job},{held},{later}") == [[held], [later]]
    assert PASSWORD not in twins.first.log("controller") + twins.second.log("controller")


@with_postgres
def test_a_leader_frozen_with_locks_is_replaced_and_changes_nothing_when_it_wakes(twins):
    login = twins.start()
    held = login.submit("true", "--hold")
    leader = twins.await_leader()
    # This session stands in for the leader's own: it has the rows of the epoch and the lease.
    locker = twins.store_host.spawn(*twins.postgres.psql(twins.connection))
    leader.daemons["controller"].send_signal(signal.SIGSTOP)
    locker.stdin.write("BEGIN; SELECT 'locked' FROM leader, lease FOR UPDATE;\n")
    locker.stdin.flush()
    locker.stdout.readline()
    # The frozen leader finds this in its socket when it wakes.
    sbatch = login.spawn("sbatch", "--parsable", "--hold", "--wrap", "true")
    during = sbatch.communicate(timeout=PATIENCE)[0].strip()
    login.run("scancel", held)
    rows = "SELECT md5(string_agg(record, '' ORDER BY attempt)) FROM jobs"
    before = twins.query(rows)

    leader.daemons["controller"].send_signal(signal.SIGCONT)
    twins.await_leader()
    assert twins.query(rows) == before
    assert login.queue() == [during]
    twins.check_one_writer_for_each_epoch()


@with_a_directory
def test_a_frozen_leader_keeps_a_shared_directory_and_slurms_files_stay(twins):
    twins.first.run("sh", "-c", "echo slurm >$0/job_state", twins.store_disk)
    login = twins.start()
    leader = twins.await_leader()
    standby = twins.other(leader)
    leader.daemons["controller"].send_signal(signal.SIGSTOP)
    twins.network["login"].await_log("agent", "the controller is silent")
    assert not is_listening(standby)
    leader.stop("controller")
    login.complete("true")
    assert standby.run("ls", twins.store_disk).split() == ["bulkhead", "job_state"]
    assert standby.run("cat", twins.store_disk / "job_state") == "slurm\n"


def fail_half_way(host):
    """The source's format is looked at only once the target has been opened."""
    host.run(sys.executable, "-c", "import sqlite3; sqlite3.connect('/var/lib/bulkhead/later.db')"
             ".executescript('CREATE TABLE leader (epoch); PRAGMA user_version = 99')")
    return host.refusal("bulkhead", "restore", "/var/lib/bulkhead/later.db")


def test_the_primary_may_start_afresh_after_a_failed_restore(twins):
    twins.network.configure(twins.conf())
    assert "use a newer Bulkhead" in fail_half_way(twins.first)
    twins.second.start_controller()
    twins.second.await_log("controller", "waiting for first to begin")
    twins.first.start_controller()
    wait_for(lambda: is_listening(twins.first) or is_listening(twins.second), "a leader")
    wait_for(lambda: "standing by" in twins.first.log("controller") + twins.second.log("controller"),
             "a standby")


def test_a_new_backup_serves_nothing_until_the_cluster_has_been_copied(twins):
    first, second = twins.first, twins.second
    alone = CONF.format(nodes=1).replace("SlurmctldHost=second\n", "")
    twins.network.configure(alone)
    first.start_controller()
    first.await_log("controller", "serving cluster")
    job = first.submit("true", "--hold")
    first.stop("controller", signal.SIGTERM)

    twins.network.configure(twins.conf())
    assert "use a newer Bulkhead" in fail_half_way(first)
    assert first.start_controller().wait(PATIENCE) == 1
    assert "bulkhead copy-store" in first.log("controller")
    second.start_controller()
    second.await_log("controller", "waiting for first to begin")
    assert "1 job record" in first.run("bulkhead", "copy-store")
    second.await_log("controller", "serving cluster")
    assert second.queue() == [job]

    twins.network.configure(alone)
    assert first.start_controller().wait(PATIENCE) == 1
    assert "was copied to another store" in first.log("controller")


@with_postgres
def test_a_standby_outlives_a_server_that_turns_it_away(twins):
    twins.start()
    standby = twins.other(twins.await_leader())
    twins.query("ALTER TABLE standbys ADD CONSTRAINT no CHECK (false) NOT VALID")
    standby.await_log("controller", "violates check constraint")
    twins.query("ALTER TABLE standbys DROP CONSTRAINT no; DELETE FROM standbys")
    twins.await_leader()


@with_a_directory
@pytest.mark.parametrize("flaw", ["another directory", "another lock"])
def test_a_backup_refuses_a_lock_that_the_leader_does_not_see(twins, flaw):
    twins.network.configure(twins.conf())
    twins.first.start_controller()
    twins.first.await_log("controller", "serving cluster")
    if flaw == "another directory":
        mount_small_disk(twins.second, twins.store_disk, "16m")
    else:
        twins.second.run("sh", "-ec", "echo >own; mount --bind own $0/bulkhead/bulkhead.db",
                         twins.store_disk)
    assert twins.second.start_controller().wait(PATIENCE) == 1
    assert "locks do not work between" in twins.second.log("controller")
    twins.first.run("sbatch", "--hold", "--wrap", "true")
