"""pam_bulkhead.so in a real sshd, which ssh starts on a pipe, among private copies of /etc's files."""

import shutil
import subprocess
from pathlib import Path

import pytest

from cgroups import cgroup_of
from gpus import PRIVATE_DEV, SHOW, start_node
from harness import BLOCK, is_alive, read_process_file, wait_for

pytestmark = pytest.mark.root

SSHD = "/usr/sbin/sshd"
USERS = {"ann": 61001, "bob": 61002}
SLEEPER = "sleep 999 & echo $! >newer-pid"


class Sshd:
    def __init__(self, site, module):
        self.site, self.module = site, module
        self.files = site.directory / "ssh"
        (self.files / "pam.d").mkdir(parents=True)
        users = {"root": 0, "sshd": 61000} | USERS
        (self.files / "passwd").write_text("".join(
            f"{name}:x:{uid}:{uid}::{site.work}:/bin/sh\n" for name, uid in users.items()))
        (self.files / "group").write_text(
            "".join(f"{name}:x:{uid}:\n" for name, uid in users.items()) + "admins:x:61009:bob\n")
        site.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", self.files / "key")
        (self.files / "sshd_config").write_text(
            f"HostKey {self.files}/key\nAuthorizedKeysFile {self.files}/key.pub\nUsePAM yes\n"
            "StrictModes no\nPermitRootLogin yes\nLoginGraceTime 0\nPermitUserRC no\n")
        subprocess.run(["chmod", "a+rx", self.files], check=True)
        (self.files / "key.pub").chmod(0o644)
        site.use_private_mounts(
            f"{PRIVATE_DEV}; mount -t tmpfs -o mode=755 none /run; mkdir -m 755 /run/sshd;"
            f"for name in passwd group pam.d; do mount --bind {self.files}/$name /etc/$name; done")
        self.configure()

    def configure(self, options="", before_session=""):
        line = f"required {self.module} state={self.site.state} timeout=240 grace=0 {options}"
        (self.files / "pam.d/sshd").write_text(
            f"auth required pam_permit.so\naccount required pam_permit.so\naccount {line}\n"
            f"session required pam_permit.so\n{before_session}\nsession {line}\n")

    def words(self, user, script):
        options = [f"ProxyCommand={SSHD} -i -f {self.files}/sshd_config", "BatchMode=yes",
                   "StrictHostKeyChecking=no", "UserKnownHostsFile=/dev/null", "LogLevel=INFO",
                   "GlobalKnownHostsFile=/dev/null", "IdentitiesOnly=yes",
                   "KexAlgorithms=curve25519-sha256"]
        return ["ssh", "-F", "/dev/null", "-i", self.files / "key",
                *[f"-o{option}" for option in options], f"{user}@n1", script]

    def run(self, user, script):
        return self.site.run(*self.words(user, script))

    def refusal(self, user):
        errors = self.site.refusal(*self.words(user, "touch got-in"))
        assert not (self.site.work / "got-in").exists()
        return errors

    def start_job(self, user, *options, script="true"):
        uid = USERS[user]
        job = self.site.run("setpriv", f"--reuid={uid}", f"--regid={uid}", "--clear-groups",
                            "sbatch", "--parsable", *options, "--wrap",
                            f"{script}\ntouch started-$SLURM_JOB_ID; {BLOCK}").strip()
        self.site.await_file(f"started-{job}")
        return job


@pytest.fixture
def sshd(namespaces, memory_cgroup, programs, site):
    if not (Path(SSHD).exists() and shutil.which("ssh")):
        pytest.skip("needs openssh-server and openssh-client")
    module = programs.parent / "lib/pam_bulkhead.so"
    if b"libasan" in module.read_bytes():
        pytest.skip("sshd cannot load a module that was built with sanitizers")
    server = Sshd(site, module)
    start_node(site)
    return server


def test_only_root_and_users_with_a_job_get_in(sshd):
    assert "you have no job on this node" in sshd.refusal("ann")
    job = sshd.start_job("ann")
    assert sshd.run("ann", "echo $SLURM_JOB_ID") == f"{job}\n"
    assert "you have no job on this node" in sshd.refusal("bob")
    assert sshd.run("root", "echo ${SLURM_JOB_ID-none}") == "none\n"
    sshd.configure("allow_groups=admins")
    assert sshd.run("bob", "echo ${SLURM_JOB_ID-none}") == "none\n"
    sshd.configure("no_such_option=1")
    sshd.refusal("ann")
    assert sshd.run("root", "echo in") == "in\n"


def test_a_login_is_inside_the_job_and_ends_with_it(sshd, site):
    sshd.start_job("bob", "--gpus=1")
    view = f"{SHOW}; readlink /proc/self/ns/ipc /proc/self/ns/mnt; echo $TMPDIR"
    job = sshd.start_job("ann", "--gpus=1", script=f"echo $$ >script-pid; {view}")
    assert sshd.run("ann", view) == site.output(job)
    login = site.spawn(*sshd.words("ann", "setsid sleep 999 & echo $! $$; exec sleep 999"))
    pids = [int(word) for word in login.stdout.readline().split()]
    script = cgroup_of(int(site.read("script-pid")), "memory")
    assert [cgroup_of(pid, "memory") for pid in pids] == [script.parent / "login"] * 2
    site.release()
    assert site.await_end(job) == "COMPLETED"
    wait_for(lambda: not any(is_alive(pid) for pid in pids), "the login's processes to die")
    assert login.wait() != 0
    assert (site.field(job, "Leftovers"), site.field(job, "Warnings")) == ("", "")
    wait_for(lambda: not script.parent.exists(), "the job's cgroup to go")
    assert "Access denied" in sshd.refusal("ann")


def test_a_login_that_another_module_moves_comes_back(sshd, memory_cgroup, site):
    """As pam_systemd does it: between the account stack and our line of the session's."""
    mover = site.directory / "mover"
    mover.write_text(f"#!/bin/sh\n[ $PAM_TYPE = open_session ] || exit 0\n"
                     f"echo $PPID >{memory_cgroup}/cgroup.procs && touch {site.work}/moved\n")
    mover.chmod(0o755)
    sshd.configure(before_session=f"session required pam_exec.so {mover}")
    job = sshd.start_job("ann")
    assert f"/jobs/{job}.0/login\n" in sshd.run("ann", "cat /proc/self/cgroup")
    assert (site.work / "moved").exists()
    assert memory_cgroup.name not in sshd.run("ann", "cat /proc/self/cgroup")


def test_modules_before_our_session_line_stay_out_of_the_jobs_files(sshd, site):
    view = "echo ${TMPDIR-none} $(readlink /proc/self/ns/ipc /proc/self/ns/mnt)"
    hook = site.directory / "hook"
    hook.write_text(f"#!/bin/sh\n[ $PAM_TYPE = open_session ] || exit 0\n{view} >{site.work}/seen\n")
    hook.chmod(0o755)
    sshd.configure(before_session=f"session required pam_exec.so {hook}")
    job = sshd.start_job("ann", script=view)
    assert sshd.run("ann", view) == site.output(job)
    assert site.read("seen") == site.run("env", "-u", "TMPDIR", "sh", "-c", view)


def test_the_newest_job_that_runs_is_joined_also_after_the_agents_restart(sshd, site):
    older, newer = sshd.start_job("ann"), sshd.start_job("ann", script=SLEEPER)
    site.kill_daemons("agent-n1")
    assert "cannot connect" in sshd.refusal("ann")
    site.up()
    assert sshd.run("ann", "echo $SLURM_JOB_ID") == f"{newer}\n"
    sshd.configure("action_unknown=deny")
    assert "several jobs" in sshd.refusal("ann")
    sshd.configure("action_unknown=allow")
    assert sshd.run("ann", "echo ${SLURM_JOB_ID-none}") == "none\n"
    sshd.configure()
    site.run("scontrol", "suspend", newer)
    wait_for(lambda: "State:\tT" in read_process_file(int(site.read("newer-pid")), "status"),
             "the job to be suspended")
    assert sshd.run("ann", "echo $SLURM_JOB_ID") == f"{older}\n"


def test_the_module_shows_sshd_only_its_entry_points(programs):
    module = programs.parent / "lib/pam_bulkhead.so"
    symbols = subprocess.check_output(["nm", "-D", "--defined-only", "-j", module], text=True)
    assert sorted(symbols.split()) == ["pam_sm_acct_mgmt", "pam_sm_close_session",
                                       "pam_sm_open_session"]


def test_a_logins_cpu_time_is_the_jobs(sshd, site):
    job = sshd.start_job("ann")
    sshd.run("ann", "python3 -ISc 'import time\nwhile time.process_time() < 0.3: pass'")
    site.release()
    assert site.await_end(job) == "COMPLETED"
    whole, script = (60 * int(minutes) + float(seconds) for [used] in site.records("TotalCPU", "-j", job)
                     for minutes, seconds in [used.split(":")])
    assert whole - script >= 0.29
