"""Several users on a cluster that root started. They are accounts that every Debian has."""

import pwd
from pathlib import Path

import pytest

from harness import ONE_NODE

pytestmark = pytest.mark.root

OWNER, OTHER = "daemon", "nobody"


def test_a_job_runs_as_its_owner_whatever_the_environment_claims(cluster):
    owner = pwd.getpwnam(OWNER)
    job = cluster.submit("grep -E '^(Uid|Gid|Groups|CapEff|NoNewPrivs)' /proc/self/status",
                         user=OWNER, env={"USER": "root", "LOGNAME": "root", "SLURM_JOB_UID": "0"})
    assert cluster.await_end(job) == "COMPLETED"
    status = {line.split()[0]: line.split()[1:] for line in cluster.output(job).splitlines()}
    assert status["Uid:"] == [str(owner.pw_uid)] * 4
    assert status["Gid:"] == [str(owner.pw_gid)] * 4
    assert "0" not in status["Groups:"]
    assert int(status["CapEff:"][0], 16) == 0
    assert status["NoNewPrivs:"] == ["0"]
    assert cluster.field(job, "User") == OWNER


def test_a_step_runs_as_its_owner(cluster):
    assert cluster.run("srun", "id", "-un", user=OTHER) == f"{OTHER}\n"


def test_jobs_and_steps_have_their_owners_groups(namespaces, site):
    groups = site.directory / "group"
    groups.write_text(Path("/etc/group").read_text() + f"project:x:54321:{OWNER}\n")
    groups.chmod(0o644)
    site.use_private_mounts(f"mount --bind {groups} /etc/group")
    site.up(conf=ONE_NODE)
    assert site.complete("id -G; srun id -G", user=OWNER).split().count("54321") == 2
    assert "54321" not in site.complete("id -G", user=OTHER).split()


def test_jobs_and_steps_have_their_submitters_limits_and_umask(cluster):
    setup = "ulimit -Sn 321; ulimit -Ss 4000; umask 027"
    show = "'ulimit -Sn; ulimit -Ss; umask'"
    cluster.run("sh", "-ec", f"{setup}; sbatch -W -o out --wrap {show}", user=OWNER)
    assert cluster.read("out") == "321\n4000\n0027\n"
    assert (cluster.work / "out").stat().st_mode & 0o777 == 0o640
    assert cluster.run("sh", "-ec", f"{setup}; srun sh -c {show}", user=OWNER) == cluster.read("out")


@pytest.mark.parametrize("command", [
    "scancel {running}",
    "scancel {waiting}",
    "scancel --full --signal=KILL {running}",
    "scontrol hold {waiting}",
    "scontrol release {held}",
    "scontrol requeue {running}",
    "scontrol update JobId={waiting} JobName=taken",
    "scontrol update JobId={running} TimeLimit=1",
    "scontrol write batch_script {running} -",
    "srun --overlap --jobid={running} touch intruded",
    "scontrol update NodeName=n1 State=DRAIN Reason=mine",
])
def test_nobody_can_act_on_anothers_job(cluster, command):
    jobs = {"running": cluster.start("true", user=OWNER),
            "waiting": cluster.submit("true", "--begin=now+1hour", user=OWNER),
            "held": cluster.submit("true", "--hold", user=OWNER)}
    listing = ["squeue", "-h", "-o", "%i %j %T %r %l"]
    before = cluster.run(*listing)
    result = cluster.attempt(*command.format(**jobs).split(), user=OTHER)
    assert result.returncode != 0
    assert "denied" in result.stderr.lower() or "invalid user" in result.stderr.lower()
    assert result.stdout == ""
    assert cluster.run(*listing) == before
    assert not (cluster.work / "intruded").exists()
    cluster.run(*command.format(**jobs).split())  # root may, so the command itself is sound


def test_cancelling_by_filter_spares_other_users(cluster):
    kept = cluster.submit("true", "--hold", "-J", "same", user=OWNER)
    cluster.submit("true", "--hold", "-J", "same", user=OTHER)
    cluster.attempt("scancel", "--name=same", user=OTHER)
    cluster.attempt("scancel", f"--user={OWNER}", user=OTHER)
    assert cluster.queue() == [kept]


def test_the_state_directory_shows_nobody_anothers_script_or_environment(cluster):
    cluster.start("true private-word", user=OWNER, env={"TOKEN": "private-word"})
    search = ["grep", "-rls", "private-word", cluster.state]
    assert cluster.attempt(*search).stdout != ""
    assert cluster.attempt(*search, user=OTHER).stdout == ""


def test_output_belongs_to_the_owner(cluster):
    job = cluster.start("true", user=OWNER)
    assert (cluster.work / f"slurm-{job}.out").owner() == OWNER


@pytest.mark.parametrize("option", ["--output=roots", "--error=roots", "--input=roots",
                                    "--output=link", "--chdir=closed"])
def test_paths_are_opened_as_the_owner(cluster, option):
    cluster.run("sh", "-ec", "umask 077; echo private >roots; mkdir closed; ln -s roots link")
    job = cluster.submit("cat", option, user=OWNER)
    assert cluster.await_end(job) == "FAILED"
    assert "Permission denied" in cluster.field(job, "SystemComment")
    assert cluster.read("roots") == "private\n"


def test_a_rootless_cluster_serves_only_its_owner(site):
    site.give_up_root()
    site.up(conf=ONE_NODE)
    assert "denied" in site.refusal("sbatch", "--wrap", "true", user=OWNER).lower()
    assert site.queue() == []


@pytest.mark.parametrize("parameters, flags, may", [
    ("", "DAILY", False), ("", "DAILY,USER_DELETE", True),
    ("SlurmctldParameters=user_resv_delete\n", "DAILY", True)])
def test_a_reservations_users_may_be_allowed_to_skip_and_delete_it(site, parameters, flags, may):
    site.up(conf=ONE_NODE + parameters)
    site.run("scontrol", "create", "ReservationName=r", "StartTime=2037-01-01", "Duration=10", "Nodes=n1",
             f"Users={OWNER}", f"Flags={flags}")
    skip, delete = ("update", "ReservationName=r", "Skip"), ("delete", "ReservationName=r")
    assert "Invalid user id" in site.refusal("scontrol", "update", "ReservationName=r", "Duration=20", user=OWNER)
    for words in skip, delete:
        for user in [OTHER] if may else [OTHER, OWNER]:
            assert "Invalid user id" in site.refusal("scontrol", *words, user=user)
    if may:
        site.run("scontrol", *skip, user=OWNER)
        assert "StartTime=2037-01-02T00:00:00" in site.run("scontrol", "show", "res")
        site.run("scontrol", *delete, user=OWNER)
        assert site.run("scontrol", "show", "res") == "No reservations in the system\n"


def test_slurmuser_manages_a_cluster_that_root_started(site):
    site.up(conf=ONE_NODE + "SlurmUser=bin\n")
    job = site.start("true", user=OWNER)
    assert "denied" in site.refusal("scontrol", "suspend", job, user=OTHER)
    site.run("scontrol", "suspend", job, user="bin")
    site.run("sacctmgr", "-i", "add", "qos", "short", user="bin")
