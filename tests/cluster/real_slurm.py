"""A private installation of real Slurm that has the plugin, driven like a Cluster."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from harness import PATIENCE, Cluster, as_user, wait_for

WITH_SLURM = Path(__file__).resolve().parents[2] / "scripts/with-slurm"
CONF = """
ClusterName=real
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
MessageTimeout=100
SlurmdTimeout=0
JobAcctGatherType=jobacct_gather/none
NodeName=n1 CPUs=8
PartitionName=main Nodes=ALL Default=YES
"""
# The namespaces last while this reads its input. Their /dev/shm is not the machine's.
HOLDER = 'mount -t tmpfs none /dev/shm && echo "$SLURM_CONF" && cat'


class RealSlurm(Cluster):
    def __init__(self, programs, directory):
        super().__init__(programs, directory)
        self.programs = programs
        self.environment["PATH"] = f"/usr/sbin:/usr/bin:/sbin:/bin:{programs.parent}"
        self.plugstack = directory / "stack.conf"
        self.inside = None

    def plug(self, settings="", before="", module=None):
        """Each step reads the line afresh."""
        module = module or self.programs.parent / "lib/bulkhead_spank.so"
        draft = self.directory / "stack.new"
        draft.write_text(f"{before}\nrequired {module} run={self.directory}/run records={self.directory}/records "
                         f"timeout={PATIENCE} drain_percent=0 {settings}\n")
        draft.chmod(0o644)
        draft.rename(self.plugstack)

    def spawn(self, *command, user=None, **options):
        enter = ["nsenter", "-t", self.inside, "-m", "-n", "-p", "-i", "-u", "env", "-C", self.work]
        return super().spawn(*enter, *(as_user(user) if user else []), *command, **options)

    def shell(self, line, **how):
        return self.run("sh", "-c", line, **how)

    def bulkhead(self, *arguments, **how):
        return self.run(self.programs / "bulkhead", *arguments, **how)

    def show(self, job):
        return self.run("scontrol", "show", "job", job)

    def await_end(self, job):
        wait_for(lambda: job not in self.run("squeue", "-ho", "%F").split(), f"job {job} to end")
        return self.run("squeue", "-ht", "all", "-j", job, "-o", "%T").strip()

    def await_no_watcher(self):
        wait_for(lambda: self.attempt("pgrep", "-r", "R,S,D,T", "bulkhead-watche").returncode == 1,
                 "the watchers to end")
        wait_for(lambda: not list(self.directory.glob("run/job.*")), "their directories to go")


@contextmanager
def real_slurm(programs, settings=""):
    if os.geteuid() != 0 or subprocess.run(["unshare", "-mnpiuf", "true"], capture_output=True).returncode:
        pytest.skip("needs root, with the right to make namespaces")
    if not all(shutil.which(name, path="/usr/sbin") for name in ("slurmctld", "slurmd", "munged")):
        pytest.skip("needs Slurm and MUNGE")
    if not (programs.parent / "lib/bulkhead_spank.so").exists():
        pytest.skip("needs the plugin, which is built where Slurm's headers are")
    with tempfile.TemporaryDirectory(prefix="slurm-test.", dir="/var/tmp") as path:
        os.chmod(path, 0o755)
        slurm = RealSlurm(programs, Path(path))
        slurm.plug()
        conf = slurm.configure(f"{CONF}PlugStackConfig={slurm.plugstack}\n{settings}\n")
        holder = subprocess.Popen([WITH_SLURM, "--no-db", "--conf", conf, "--", "sh", "-c", HOLDER],
                                  stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        try:
            slurm.environment["SLURM_CONF"] = holder.stdout.readline().strip()
            assert slurm.environment["SLURM_CONF"], "Slurm did not start"
            slurm.inside = holder.pid
            for _ in ("unshare", "process 1"):
                slurm.inside = int(subprocess.check_output(["pgrep", "-oP", str(slurm.inside)]))
            yield slurm
        finally:
            for log in Path(slurm.environment["SLURM_CONF"] or path).parents[1].glob("log/slurm*"):
                print(f"--- {log.name}\n{log.read_text(errors='replace')[-2000:]}")
            holder.communicate()
