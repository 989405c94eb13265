"""A throw-away cluster of real processes, driven through the commands that users type."""

import os
import pwd
import signal
import subprocess
import time
from pathlib import Path

PATIENCE = int(os.environ.get("BULKHEAD_PATIENCE", 240))
ONE_NODE = """
ClusterName=test
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=100
MaxArraySize=10000
KillWait=2
NodeName=n1 CPUs=8 RealMemory=4000
PartitionName=main Nodes=ALL Default=YES
"""
TWO_LOCAL_NODES = ONE_NODE.replace("NodeName=n1", "NodeName=n[1-2]")
UNFINISHED = {"PENDING", "RUNNING", "COMPLETING", "REQUEUED"}

# A job that runs this goes on until the test calls release().
BLOCK = "until [ -e go ]; do sleep 0.05; done"


def wait_for(condition, what, patience=PATIENCE):
    """Returns the first true value of condition()."""
    deadline = time.monotonic() + patience
    pause = 0.005
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(pause)
        pause = min(2 * pause, 0.2)
    return value


def read_process_file(pid, name):
    try:
        return Path(f"/proc/{pid}/{name}").read_text(errors="replace")
    except OSError:
        return ""


def is_alive(pid):
    """A dead process holds its files until its last thread has gone."""
    status = read_process_file(pid, "status")
    return status != "" and not ("State:\tZ" in status and "Threads:\t1\n" in status)


def kill(pid):
    try:
        os.kill(pid, signal.SIGKILL)
    except ProcessLookupError:
        return
    wait_for(lambda: not is_alive(pid), f"process {pid} to die")


def as_user(name):
    user = pwd.getpwnam(name)
    return ["setpriv", f"--reuid={user.pw_uid}", f"--regid={user.pw_gid}", "--clear-groups"]


class Cluster:
    def __init__(self, programs, directory):
        self.directory = directory
        self.state = directory / "state"
        self.work = directory / "work"
        self.work.mkdir()
        self.work.chmod(0o777)
        self.owner = None
        self.postgres = None
        self.environment = {
            "PATH": f"{programs}:/usr/sbin:/usr/bin:/sbin:/bin",
            "BULKHEAD_STATE": str(self.state),
            "HOME": str(self.work),
            "LC_ALL": "C",
        }
        self._mounts = None
        self._children = []

    def give_up_root(self):
        """Makes an ordinary user the one who starts and uses the cluster."""
        if os.geteuid() == 0:
            self.owner = "nobody"
            os.chown(self.directory, pwd.getpwnam(self.owner).pw_uid, -1)

    def use_private_mounts(self, setup):
        """Runs all later commands in a mount namespace that the shell line `setup` prepares."""
        self._mounts = self.spawn("unshare", "--mount", "sh", "-ec", f"{setup}; echo ready; cat",
                                  env={"BULKHEAD_STATE": ""})
        assert self._mounts.stdout.readline() == "ready\n", self._mounts.communicate()[1]

    def spawn(self, *command, user=None, env=None, text=True):
        prefix = as_user(user or self.owner) if user or self.owner else []
        if self._mounts:
            prefix = ["nsenter", "-m", "-t", self._mounts.pid, "env", "-C", self.work, *prefix]
        # Tests that run in a shell's background would otherwise pass on an ignored SIGINT.
        words = [str(word) for word in ("env", "--default-signal", *prefix, *command)]
        child = subprocess.Popen(words, cwd=self.work, env=self.environment | (env or {}),
                                 stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                 stderr=subprocess.PIPE, text=text, start_new_session=True)
        self._children.append(child)
        return child

    def attempt(self, *command, stdin=None, timeout=PATIENCE, **options):
        child = self.spawn(*command, **options)
        output, errors = child.communicate(stdin, timeout=timeout)
        return subprocess.CompletedProcess(command, child.returncode, output, errors)

    def run(self, *command, **options):
        """Returns the output of a command that must succeed."""
        result = self.attempt(*command, **options)
        assert result.returncode == 0, f"{command}:\n{result.stdout}{result.stderr}"
        return result.stdout

    def refusal(self, *command, **options):
        """Returns the error output of a command that must fail."""
        result = self.attempt(*command, **options)
        assert result.returncode != 0, f"{command} succeeded:\n{result.stdout}{result.stderr}"
        return result.stderr

    def configure(self, conf):
        path = self.directory / "slurm.conf"
        path.write_text(conf + (f'\nPostgresConnection="{self.postgres}"\n' if self.postgres else ""))
        path.chmod(0o644)
        return path

    def up(self, *options, conf=None):
        chosen = ["--conf", self.configure(conf)] if conf else []
        return self.run("bulkhead", "up", "--state", self.state, *chosen, *options)

    def down(self, *options):
        self.run("bulkhead", "down", "--state", self.state, *options)

    def daemon_pid(self, name):
        return int(self.run("cat", self.state / f"{name}.pid"))

    def kill_daemons(self, *names):
        for pid in [self.daemon_pid(name) for name in names]:
            kill(pid)

    def processes(self):
        """The daemons, keepers, jobs and commands of this cluster, by id, with their names."""
        mark = f"BULKHEAD_STATE={self.state}"
        return {int(pid): read_process_file(pid, "comm").strip()
                for pid in os.listdir("/proc")
                if pid.isdigit() and mark in read_process_file(pid, "environ").split("\0")}

    def submit(self, script, *options, **how):
        return self.run("sbatch", "--parsable", *options, "--wrap", script, **how).strip()

    def start(self, script, *options, **how):
        """Submits a job, and returns when it has run `script` and is waiting for release()."""
        job = self.submit(f"{script}\ntouch started-$SLURM_JOB_ID; {BLOCK}", *options, **how)
        self.await_file(f"started-{job}")
        return job

    def release(self):
        (self.work / "go").touch()

    def complete(self, script, *options, **how):
        """Returns the output of a job that must succeed."""
        job = self.submit(script, *options, **how)
        assert self.await_end(job) == "COMPLETED", self.output(job)
        return self.output(job)

    def records(self, fields, *options):
        lines = self.run("sacct", "-nP", "-o", fields, *options).splitlines()
        return [line.split("|") for line in lines]

    def field(self, job, name):
        [[value]] = self.records(name, "-X", "-j", job)
        return value

    def queue(self, *options):
        return self.run("squeue", "-h", "-o", "%i", *options).split()

    def await_end(self, job):
        """Returns the state in which the job, or each of its tasks, ended."""
        wait_for(lambda: not self.queue("-j", job), f"job {job} to end")
        states = {state.split()[0] for [state] in self.records("State", "-X", "-j", job)}
        assert not states & UNFINISHED, f"job {job} left the queue, but sacct says {states}"
        return ",".join(sorted(states))

    def await_reason(self, job, reason):
        wait_for(lambda: self.run("squeue", "-h", "-j", job, "-o", "%r").strip() == reason,
                 f"job {job} to wait for {reason}")

    def await_empty_queue(self):
        wait_for(lambda: not self.queue(), "the queue to empty")

    def await_file(self, name):
        wait_for((self.work / name).exists, f"the file {name}")

    def read(self, name):
        return (self.work / name).read_text()

    def output(self, job):
        return self.read(f"slurm-{job}.out")

    def close(self):
        """Stops everything, and fails if `bulkhead down` was not enough."""
        for child in self._children:
            if child is not self._mounts and child.poll() is None:
                child.kill()
                child.wait()
        try:
            self.down()
            wait_for(lambda: not self.processes(), "the cluster's processes to end")
        finally:
            for pid, name in self.processes().items():
                print(f"process {pid} ({name}) outlived the cluster")
                kill(pid)
            for log in sorted(self.state.glob("*.log")):
                print(f"--- {log.name}\n{log.read_text()[-3000:]}")
            if self._mounts:
                self._mounts.communicate()
