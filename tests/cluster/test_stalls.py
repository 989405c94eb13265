"""A stalled directory server or home, or one user's flood, holds up only those who caused it."""

import os
import pwd
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import pytest

from harness import BLOCK, ONE_NODE, PATIENCE, read_process_file, wait_for

pytestmark = pytest.mark.root
FIRST_ID = 70000
STALLED_USERS = 12


@pytest.fixture
def stalls(site, namespaces):
    """Starts daemons whose directory is workloads/stalling_nss.c, and returns its switches."""
    directory = site.directory / "stalls"
    directory.mkdir()
    source = Path(__file__).parent.parent / "workloads/stalling_nss.c"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", directory / "libnss_stalling.so.2", source], check=True)
    (directory / "nsswitch.conf").write_text("passwd: files stalling\ngroup: files stalling\n")
    site.use_private_mounts(f"mount --bind {directory}/nsswitch.conf /etc/nsswitch.conf;"
                            "if [ -d /run/nscd ]; then mount -t tmpfs none /run/nscd; fi")
    site.run("bulkhead", "up", "--state", site.state, "--conf", site.configure(ONE_NODE.replace("CPUs=8", "CPUs=16")),
             env={"LD_LIBRARY_PATH": str(directory), "STALLS": str(directory)})
    yield directory
    for switch in [*directory.glob("ldap*"), *directory.glob("groups*")]:
        switch.unlink()


def as_ldap_user(number):
    return ["setpriv", f"--reuid={FIRST_ID + number}", f"--regid={FIRST_ID + number}", "--clear-groups"]


def test_users_whose_look_ups_stall_in_the_controller_hold_up_nobody_else(site, stalls):
    waiting = []
    for number in range(STALLED_USERS):
        (stalls / f"ldap{number}").touch()
        waiting.append(site.spawn(*as_ldap_user(number), "sbatch", "--parsable", "--wrap", "true",
                                  env={"BULKHEAD_RETRY_SECONDS": str(PATIENCE)}))
    wait_for(lambda: len(list(stalls.glob("*.waiting"))) == STALLED_USERS, "the look-ups to stall")
    assert site.run(*as_ldap_user(99), "srun", "id", "-u") == f"{FIRST_ID + 99}\n"
    assert all(each.poll() is None for each in waiting)

    for number in range(STALLED_USERS):
        (stalls / f"ldap{number}").unlink()
    for each in waiting:
        job = each.communicate(timeout=PATIENCE)[0].strip()
        assert site.await_end(job) == "COMPLETED"


def test_launches_whose_look_ups_stall_hold_up_no_other_and_can_be_cancelled(site, stalls):
    users = range(STALLED_USERS)
    jobs = [site.run(*as_ldap_user(number), "sbatch", "--parsable", "-H", "--wrap", "true").strip()
            for number in users]
    for number in users:
        (stalls / f"ldap{number}").touch()
    site.run("scontrol", "release", ",".join(jobs))
    wait_for(lambda: len(list(stalls.glob("*.waiting"))) == STALLED_USERS, "the look-ups to stall")
    assert site.run(*as_ldap_user(99), "srun", "echo", "served") == "served\n"
    site.run("scancel", jobs[0])
    assert site.await_end(jobs[0]) == "CANCELLED"

    for number in users:
        (stalls / f"ldap{number}").unlink()
    assert {site.await_end(job) for job in jobs[1:]} == {"COMPLETED"}


def test_running_jobs_are_served_while_no_groups_can_be_listed(site, stalls):
    job = site.start("true", user="nobody")
    (stalls / "groups").touch()
    site.kill_daemons("controller")  # so that it remembers nobody
    site.run("bulkhead", "up", "--state", site.state, env={"LD_LIBRARY_PATH": str(stalls), "STALLS": str(stalls)})
    assert site.run("srun", f"--jobid={job}", "echo", "step", user="nobody") == "step\n"
    assert (stalls / "groups.waiting").exists()
    assert site.queue() == [job]
    site.run("scancel", job)
    assert site.await_end(job) == "CANCELLED"


@pytest.fixture
def home(site, namespaces):
    """A running cluster, and the server of work/home: a file system that only `nobody` can enter."""
    if not shutil.which("bindfs") or not os.access("/dev/fuse", os.W_OK):
        pytest.skip("needs bindfs and /dev/fuse")
    user = pwd.getpwnam("nobody")
    disk, home = site.directory / "disk", site.work / "home"
    for directory in (disk, home):
        directory.mkdir()
        os.chown(directory, user.pw_uid, user.pw_gid)
    site.use_private_mounts("true")
    # FUSE lets in the server's real user alone, as NFS that squashes root does with a private home.
    server = site.spawn("setpriv", f"--ruid={user.pw_uid}", f"--rgid={user.pw_gid}", "--clear-groups",
                        "bindfs", "-f", "--no-allow-other", "--force-user=nobody", disk, home)
    wait_for(lambda: server.poll() is not None or str(home) in read_process_file(server.pid, "mounts"), "the mount")
    if server.poll() is not None:
        pytest.skip(f"cannot mount with FUSE: {server.communicate()[1]}")
    site.up(conf=ONE_NODE)
    yield server
    server.kill()


def test_a_home_that_root_cannot_enter_serves_a_whole_job(site, home):
    assert "Permission denied" in site.refusal("ls", "home")
    script = "cat; srun -o task.%t cat input; sbcast input copy; srun --bcast=./ true; cat task.0 copy"
    site.run("sh", "-ec", f"""cd home; echo text > input
             sbatch -W -i input -o logs/out --wrap '{script}'""", user="nobody")
    assert (site.directory / "disk/logs/out").read_text() == "text\n" * 3


def test_a_stalled_home_holds_up_only_the_jobs_that_use_it(site, home):
    running = site.start("true", user="nobody")
    (site.work / "data").write_text("data")
    home.send_signal(signal.SIGSTOP)
    held = [site.submit("true", "-D", site.work / "home", user="nobody") for _ in range(3)]
    held += [site.submit("true", "-o", "home/out", user="nobody")]
    copy = site.spawn("sbcast", "-j", running, "data", "home/copy", user="nobody")
    wait_for(lambda: set(held) <= set(site.queue("-t", "R")), "the jobs to start")

    assert site.complete("srun echo served") == "served\n"
    assert site.run("srun", f"--jobid={running}", "echo", "step", user="nobody") == "step\n"
    wait_for(lambda: site.attempt("sstat", "-nP", "-o", "JobID", f"{held[0]}.batch").stdout == f"{held[0]}.batch\n",
             "the keeper of a held job to answer")
    site.run("scancel", held[0])
    assert site.await_end(held[0]) == "CANCELLED"
    assert copy.poll() is None

    home.send_signal(signal.SIGCONT)
    assert copy.communicate(timeout=PATIENCE) == ("", "") and copy.returncode == 0
    assert {site.await_end(job) for job in held[1:]} == {"COMPLETED"}


def test_outputs_that_never_open_hold_up_only_their_jobs(cluster):
    os.mkfifo(cluster.work / "fifo")
    held = [cluster.submit("true", "-o", "fifo") for _ in range(7)]
    wait_for(lambda: set(held) <= set(cluster.queue("-t", "R")), "the jobs to start")
    assert cluster.run("srun", "echo", "served") == "served\n"
    cluster.run("scancel", *held)
    assert {cluster.await_end(job) for job in held} == {"CANCELLED"}


def test_a_flood_of_connections_shuts_out_only_its_user(site):
    site.run("prlimit", "--nofile=300:300", "bulkhead", "up", "--state", site.state, "--conf", site.configure(ONE_NODE))
    job = site.submit(BLOCK, user="nobody")
    flood = [socket.socket(socket.AF_UNIX) for _ in range(400)]
    try:
        for connection in flood:
            connection.connect(str(site.state / "agent.sock"))
        assert "too many connections" in site.refusal("squeue", env={"BULKHEAD_RETRY_SECONDS": "0"})
        assert site.run("srun", "echo", "served", user="nobody") == "served\n"
    finally:
        for connection in flood:
            connection.close()
    site.run("scancel", job)
