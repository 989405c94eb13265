"""A rolling upgrade under load, as docs/cluster.md describes it. scripts/test-upgrade runs it."""

import os
import shutil
import signal
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

from fault_load import URGENT, Load
from ground_truth import KILL, Cause, Journal, Testimony
from harness import kill, wait_for
from hosts import Network
from node_faults import keeper_above
from record_audit import Audit, list_records
from twin_site import TwinSite

INSTALLED = Path("/opt/bulkhead/bin")
NODE_CPUS = 24
PROMPTNESS = 15
JOBS_A_STAGE = 25
CONF = f"""
ClusterName=test
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=100
KillWait=2
NodeName=n[1-3] CPUs={NODE_CPUS} RealMemory=4000
PartitionName=main Nodes=ALL Default=YES
PartitionName=steady Nodes=ALL PreemptMode=OFF
{URGENT}"""
# Jobs that start under the release: their options, fault_job.sh's arguments, and their attempts' states.
ACROSS = {
    "wide": ("-N3", "die 1 last 0:3:go:0 0:3:1:0", ["COMPLETED"]),
    "failing": ("-N2 -w n[2-3]", "die 0 last 0:2:go:5", ["FAILED"]),
    "unheard": ("-w n2", "die n2-is-away 0", ["COMPLETED"]),
    "leaderless": ("-N2", "die 0 0 0:2:first-is-away:0", ["COMPLETED"]),
    "limited": ("-N3 -t 1", "leave 0 0 0:3:never:0", ["TIMEOUT"]),
    "shortened": ("-N2", "die never 0", ["TIMEOUT"]),
    "extended": ("-N2 -t 1", "die 0 0 0:2:go:0", ["COMPLETED"]),
    "suspended": ("-w n3", "die go 0", ["COMPLETED"]),
    "cancelled": ("-N3", "leave 0 0 0:3:never:0", ["CANCELLED"]),
    "requeued": ("-N2", "die 0 0 0:2:go:0", ["REQUEUED", "COMPLETED"]),
    "bereft": ("-N2", "die 0 0 0:2:go:0", ["NODE_FAIL", "COMPLETED"]),
}
TERMINAL = "echo before; until [ -e go ]; do sleep 0.2; done; echo after"


class UpgradeRun:
    def __init__(self, network, released, current, controllers, store_setting):
        """The two directories of programs are on the hosts' file system."""
        self.network, self.current, self.controllers = network, current, controllers
        self.nodes = [network.add_host(f"n{number}") for number in (1, 2, 3)]
        self.login = network.add_host("login")
        for host in (*controllers, *self.nodes, self.login):
            (host.directory / "programs").mkdir()
            self.install(host, released)
            host.mount(host.directory / "programs", INSTALLED)
            host.environment["PATH"] = f"{INSTALLED}:/usr/sbin:/usr/bin:/sbin:/bin"
        listed = "".join(f"SlurmctldHost={host.name}\n" for host in controllers)
        network.start(listed + CONF + store_setting, logins=["login"])
        self.testimony, self.journal = Testimony(network.work), Journal()
        self.load = Load(self.login, self.journal, seed=1)
        # What the release does with an order that races a job's end is not on trial.
        self.load.gives_orders = False
        self.jobs, self.expected = {}, {}

    def install(self, host, programs):
        """As a package does: each file is replaced by a rename, and running programs keep theirs."""
        for program in programs.iterdir():
            unpacked = host.directory / "programs" / f"{program.name}.new"
            os.link(program, unpacked, follow_symlinks=False)
            unpacked.rename(unpacked.with_suffix(""))

    def upgrade(self, host):
        role = "controller" if host in self.controllers else "agent"
        self.install(host, self.current)
        with self.journal.hindrance("upgrade", host.name if host in self.nodes else None):
            host.stop(role, signal.SIGTERM)
            self._end_jobs_that_wait_for(f"{host.name}-is-away")
            registrations = host.log(role).count("registered with cluster")
            (host.start_controller if role == "controller" else host.start_agent)()
            host.await_log(role, "registered with cluster", registrations + 1)
            wait_for(lambda: self.login.attempt("scontrol", "ping").stdout.count(" is UP")
                     == len(self.controllers), "the controllers to be up")
        assert (self.current / f"bulkhead-{role}").samefile(f"/proc/{host.daemons[role].pid}/exe")
        self._await_more_jobs()
        print(f"{host.name} is upgraded, after {len(self.testimony.attempts)} attempts")

    def _end_jobs_that_wait_for(self, gate):
        (self.network.work / gate).touch()
        for name in (name for name, (_, arguments, _) in ACROSS.items() if gate in arguments):
            wait_for(lambda: self._attempt(name).script.gone < time.time(), f"the job {name} to end")

    def _await_more_jobs(self):
        enough = len(self.testimony.attempts) + JOBS_A_STAGE
        wait_for(lambda: len(self.testimony.attempts) >= enough, "more jobs to start")

    def _attempt(self, name):
        return self.testimony.attempts.get((self.jobs[name], 0))

    def _submit(self, name, options, arguments, states, tasks=0):
        job = self.jobs[name] = self.load.submit(
            *arguments.split(), options=["-J", name, "-p", "steady", *options.split()], tasks=tasks)
        self.expected |= dict.fromkeys([f"{job}_{task + 1}" for task in range(tasks)] or [job], states)

    def start_jobs(self):
        for name, description in ACROSS.items():
            self._submit(name, *description)
            attempt = wait_for(lambda: self._attempt(name), f"the job {name} to start")
            if ":" in description[1]:
                wait_for(lambda: len(attempt.tasks()) > 1, f"the tasks of {name} to start")
        for name in ("limited", "shortened"):
            self.journal.causes.append(Cause("time limit", "TIMEOUT", job=self.jobs[name]))
        self._submit("held", "--hold -N2", "die 0 0 0:2:1:0", ["COMPLETED"], tasks=3)
        self._submit("dependent", f"-d afterok:{self.jobs['wide']}", "die 1 3", ["FAILED"])
        self.login.run("scontrol", "suspend", self.jobs["suspended"])
        self.terminal = self.login.spawn("srun", "-J", "terminal", "-p", "steady", "-N3", "sh", "-c",
                                         TERMINAL)
        assert [self.terminal.stdout.readline() for _ in self.nodes] == ["before\n"] * 3
        [job] = self.login.queue("-n", "terminal")
        self.load.plans[job], self.expected[job] = None, ["COMPLETED"]

    def roll(self):
        self._await_more_jobs()
        backup = self.network.directory / "backup.db"
        self.controllers[0].run("bulkhead", "backup", backup)
        for host in reversed(self.controllers):
            self.upgrade(host)
        self.load.gives_orders = True
        for name, minutes in (("extended", 10), ("shortened", 1)):
            self.login.run("scontrol", "update", f"JobId={self.jobs[name]}", f"TimeLimit={minutes}")
        # In this order, an old srun meets new keepers, and a new one old keepers.
        for host in (self.nodes[1], self.nodes[0], self.login, self.nodes[2]):
            self.upgrade(host)

    def finish_jobs(self):
        """New daemons command the keepers that the release has started."""
        jobs = self.jobs
        self.login.run("scontrol", "resume", jobs["suspended"])
        assert "older release" in self.nodes[2].attempt("scontrol", "listpids", jobs["suspended"]).stderr
        self.login.refusal("scontrol", "notify", jobs["suspended"], "unseen")
        self.login.run("scontrol", "release", jobs["held"])
        assert self.load.cancel(jobs["cancelled"]) and self.load.requeue(jobs["requeued"])
        bereft = self._attempt("bereft")
        [task] = [task for task in bereft.tasks() if task.node != bereft.script.node]
        with self.journal.cause(KILL, "NODE_FAIL", node=task.node, victims={f"{jobs['bereft']}.0"}):
            kill(keeper_above(task))
        wait_for(lambda: not {jobs["limited"], jobs["shortened"]} & self.load.queue.keys(),
                 "the time limits")
        wait_for(lambda: time.time() > self._attempt("extended").script.first + 65,
                 "the limit that was lifted to pass")
        (self.network.work / "go").touch()
        output, errors = self.terminal.communicate()
        assert (self.terminal.returncode, output) == (0, "after\n" * 3), errors

    def run(self):
        """Returns what is false."""
        self.start_jobs()
        is_over = threading.Event()
        with ThreadPoolExecutor() as pool:
            load = pool.submit(self.load.keep_up, is_over)
            try:
                self.roll()
                self.finish_jobs()
            finally:
                is_over.set()
                load.result()
        self.login.await_empty_queue()
        self.testimony.close()
        audit = Audit(self.load.plans, self.testimony, self.journal, list_records(self.login),
                      NODE_CPUS, PROMPTNESS)
        for job, states in self.expected.items():
            records = audit.jobs[job]
            if [record.state for record in records] != states or (
                    states == ["TIMEOUT"] and not 60 <= records[0].elapsed <= 60 + PROMPTNESS):
                audit.falsehoods.append(("a job that spanned the upgrade has ended otherwise",
                                         "\n".join([str(states), *(r.line for r in records)])))
        print(f"{len(audit.falsehoods)} false in {len(self.load.plans)} jobs")
        return audit.verdict()


def upgrade_on(store, released, current):
    with ExitStack() as stack:
        directory = Path(stack.enter_context(
            tempfile.TemporaryDirectory(prefix="bulkhead-upgrade.", dir="/var/tmp")))
        directory.chmod(0o755)
        network = stack.enter_context(closing(Network(released, directory)))
        if store == "sqlite":
            controllers, setting = [network.add_host("first")], ""
        else:
            twins = stack.enter_context(closing(TwinSite(network, store)))
            controllers, setting = [twins.first, twins.second], twins.setting
        verdict = UpgradeRun(network, released, current, controllers, setting).run()
        for host in network.all_hosts:
            host.shows_logs = bool(verdict)
    return verdict


def main(released, current, *stores):
    with tempfile.TemporaryDirectory(prefix="bulkhead-programs.", dir="/var/tmp") as directory:
        copies = [shutil.copytree(programs, Path(directory, name), symlinks=True)
                  for name, programs in (("released", released), ("current", current))]
        for store in stores:
            print(f"== {store}")
            if verdict := upgrade_on(store, *copies):
                sys.exit(verdict)


if __name__ == "__main__":
    main(*sys.argv[1:])
