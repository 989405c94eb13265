"""One controller on PostgreSQL. tests/cluster/test_failover.py has two."""

import os
import signal
import subprocess
from pathlib import Path

import pytest

from harness import BLOCK, ONE_NODE, PATIENCE, Cluster, wait_for
from postgres import PASSWORD, on_postgres

PATIENT = {"BULKHEAD_RETRY_SECONDS": str(PATIENCE)}


def test_the_unit_tests_of_the_store_pass(postgres):
    built = Path(os.environ.get("BULKHEAD_BIN", Path(__file__).parents[2] / "build/bin"))
    program = built.parent / "tests/store_test"
    if not program.exists():
        pytest.skip(f"needs {program}")
    server = f"host={postgres.directory} port=5432 user=postgres"
    subprocess.run([program, "--gtest_filter=StoreTest.*"], check=True, timeout=PATIENCE,
                   env={"BULKHEAD_TEST_POSTGRES": server, "RC_PARAMS": "seed=1 max_success=20"})


@pytest.mark.parametrize("site", ["sqlite"], indirect=True)
def test_libpq_is_loaded_only_when_it_is_needed(cluster):
    assert "libpq" not in cluster.run("cat", f"/proc/{cluster.daemon_pid('controller')}/maps")


@on_postgres
@pytest.mark.parametrize("how", [signal.SIGQUIT, signal.SIGSTOP], ids=["crash", "freeze"])
def test_an_outage_stops_no_controller_and_loses_nothing(cluster, postgres, how):
    controller = cluster.daemon_pid("controller")
    held = cluster.submit("true", "--hold")
    ending = cluster.submit(f"touch started; {BLOCK}; exit 3")
    cluster.await_file("started")
    log = cluster.state / "controller.log"
    before = log.read_text().count("not leading")
    try:
        postgres.stop(how) if how == signal.SIGQUIT else postgres.send(how)
        cluster.release()
        sbatch = cluster.spawn("sbatch", "--parsable", "--hold", "--wrap", "true", env=PATIENT)
        wait_for(lambda: log.read_text().count("not leading") > before, "the controller to notice")
        assert sbatch.poll() is None
    finally:
        postgres.start() if how == signal.SIGQUIT else postgres.send(signal.SIGCONT)
    during = sbatch.communicate(timeout=PATIENCE)[0].strip()
    assert cluster.await_end(ending) == "FAILED"
    assert cluster.field(ending, "ExitCode") == "3:0"
    assert sorted(cluster.queue()) == sorted([held, during])
    assert cluster.daemon_pid("controller") == controller
    assert PASSWORD not in log.read_text()


@on_postgres
def test_a_second_cluster_cannot_take_a_store_that_is_served(cluster, programs):
    (cluster.directory / "other").mkdir()
    other = Cluster(programs, cluster.directory / "other")
    try:
        conf = cluster.directory / "slurm.conf"
        assert "is in use by" in other.refusal("bulkhead", "up", "--conf", conf)
    finally:
        other.close()
    cluster.complete("true")


@on_postgres
def test_the_password_is_never_shown(site, postgres):
    good = site.postgres
    for connection, complaint in [
        (good.replace(PASSWORD, PASSWORD + "2"), "password authentication failed"),
        (good.replace(PASSWORD, "two " + PASSWORD), "neither KEY=VALUE"),
        (f"postgresql://bulkhead:a@{PASSWORD}@/postgres?host={postgres.directory}&x", "neither"),
        (good.replace(str(postgres.directory), str(site.directory)), "No such file"),
    ]:
        site.postgres = connection
        errors = site.refusal("bulkhead", "up", "--conf", site.configure(ONE_NODE))
        assert complaint in errors and PASSWORD not in errors
    site.postgres = good
    shown = site.up(conf=ONE_NODE) + site.run("scontrol", "show", "config")
    shown += site.run("bulkhead", "check", site.directory / "slurm.conf")
    assert PASSWORD not in shown + (site.state / "controller.log").read_text()


@on_postgres
def test_trying_a_real_configuration_leaves_its_database_alone(site, postgres):
    conf = site.configure(ONE_NODE + "SlurmctldHost=head\nSlurmctldHost=spare\n")
    started = site.attempt("bulkhead", "up", "--conf", conf)
    assert started.returncode == 0 and "PostgresConnection" in started.stderr
    site.complete("true")
    site.run("scontrol", "reconfigure")
    site.down()
    assert site.run("bulkhead", "purge", "--before", "now+60") == "Removed 1 job record.\n"
    assert postgres.query("SELECT to_regclass('jobs')", site.postgres) == ""


@on_postgres
def test_a_running_controller_does_not_change_its_store(cluster, postgres):
    cluster.postgres = postgres.new_store()
    cluster.configure(ONE_NODE)
    assert "cannot change its store" in cluster.refusal("scontrol", "reconfigure")
