"""Seeded faults under load, and the audit afterwards. bench/faults runs it at length."""

import random
import signal
import statistics
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor, wait

from fault_load import URGENT, Load
from ground_truth import Journal, Testimony
from harness import wait_for
from node_faults import NodeFaults
from record_audit import Audit, list_records
from twin_site import send

NODE_CPUS = 8
MOST_TRIES = 200
SILENCE_SECONDS = 6
SETTINGS = f"{URGENT}SlurmdTimeout={SILENCE_SECONDS}\n"


class FaultRun:
    """One fault at a time strikes the controllers or the store, and one each node."""

    def __init__(self, twins, seed, nodes, promptness):
        self.twins, self.seed, self.promptness = twins, seed, promptness
        self.login = twins.start(nodes, SETTINGS, NODE_CPUS)
        # Many faults are to outlast the patience of the jobs' own commands.
        self.login.environment["FAULT_RETRY_SECONDS"] = "3"
        self.testimony, self.journal = Testimony(self.login.work), Journal()
        self.load = Load(self.login, self.journal, seed)
        self.faults = Counter()
        self.outages = defaultdict(list)
        self._untried, self._striking = set(), set()  # kinds of fault
        self._tries = Counter()
        self._goal = 0, 0
        self._lock = threading.Lock()
        self._is_over = threading.Event()

    def _count(self, fault):
        with self._lock:
            self.faults[fault] += 1

    # Faults of the controllers and the store.

    def _time_outage(self, fault):
        """Until a change is acknowledged again."""
        began = time.monotonic()
        self.twins.await_commit()
        self.outages[fault].append(time.monotonic() - began)
        self._count(fault)

    def kill_leader(self):
        leader = self.twins.await_leader()
        leader.stop("controller")
        self._time_outage("leader killed")
        self.twins.restart_as_standby(leader)

    def freeze_leader(self):
        pid = self.twins.await_leader().daemons["controller"].pid
        send(pid, signal.SIGSTOP)
        if self.twins.postgres:
            self._time_outage("leader frozen")
        else:
            time.sleep(2)
            self._count("leader frozen for 2 s")
        send(pid, signal.SIGCONT)

    def cut_leader(self):
        leader = self.twins.await_leader()
        leader.cut()
        if self.twins.postgres:
            self._time_outage("leader cut off")
        else:
            time.sleep(2)
            self._count("leader cut off for 2 s")
        leader.mend()

    def kill_standby(self):
        standby = self.twins.other(self.twins.await_leader())
        standby.stop("controller")
        self._count("standby killed")
        self.twins.restart_as_standby(standby)

    def fill_store(self):
        with self.twins.full_disk(self.twins.store_host, self.twins.store_disk):
            time.sleep(2)
        if self.twins.postgres:
            self.twins.postgres.revive()
        self._time_outage("store's disk full")

    def restart_postgres(self, how=signal.SIGINT):
        self.twins.postgres.stop(how)
        self.twins.postgres.start()
        self._time_outage("PostgreSQL restarted" if how == signal.SIGINT else "PostgreSQL crashed")

    def crash_postgres(self):
        self.restart_postgres(signal.SIGQUIT)

    def _goes_on_after(self, seconds):
        if self._is_over.wait(seconds):
            return False
        faults, jobs = self._goal
        with self._lock:
            return bool(self._untried) or self.faults.total() < faults or len(self.load.plans) < jobs

    def _strike_centre(self, kinds, pause):
        """With no pause, each kind only once."""
        dice = random.Random(self.seed)
        while self._untried & NodeFaults.AIMED.keys() and self._goes_on_after(0.2):
            pass
        while True:
            for fault in dice.sample(kinds, len(kinds)):
                if not self._goes_on_after(dice.uniform(0, 2 * pause)):
                    return
                with self.journal.hindrance(fault.__name__.replace("_", " ")):
                    fault()
                self._untried.discard(fault.__name__)
            if not pause:
                return

    def _strike_node(self, node, pause):
        dice = random.Random(f"{self.seed} {node.name}")
        faults, missed = NodeFaults(self, node, dice, NODE_CPUS), None
        while self._goes_on_after(dice.uniform(0.2, 1 + 2 * pause)):
            with self._lock:
                due = [kind for kind in faults.WEIGHTS
                       if kind in self._untried - self._striking and kind != missed]
                [kind] = due[:1] or dice.choices([*faults.WEIGHTS], faults.WEIGHTS.values())
                self._striking.add(kind)
            missed = None if getattr(faults, kind)() else kind
            if not missed:
                self._count(kind.replace("_", " "))
                self._untried.discard(kind)
            with self._lock:
                self._striking.discard(kind)
                self._tries[kind] += 1
            assert kind not in self._untried or self._tries[kind] < MOST_TRIES, f"no aim for {kind}"

    def run(self, faults=0, jobs=0):
        """Each kind of fault, and at least so many faults and jobs."""
        central = [self.kill_leader, self.freeze_leader, self.cut_leader, self.fill_store,
                   self.kill_standby]
        if self.twins.postgres:
            central += [self.restart_postgres, self.crash_postgres]
        self._untried = {fault.__name__ for fault in central} | NodeFaults.WEIGHTS.keys()
        self._goal = faults, jobs
        # A long run leaves time between its faults, for the jobs and for a node to be given up.
        pause = 1 if faults else 0
        with ThreadPoolExecutor(1 + len(self.twins.nodes)) as pool:
            load = pool.submit(self.load.keep_up, self._is_over)
            strikes = [pool.submit(self._strike_node, node, 3 * pause) for node in self.twins.nodes]
            for work in (load, *strikes):
                work.add_done_callback(lambda work: work.exception() and self._is_over.set())
            try:
                # On this thread, because PostgreSQL ends with the one that has started it.
                self._strike_centre(central, 10 * pause)
                wait(strikes)
            finally:
                self._is_over.set()
            for work in (load, *strikes):
                work.result()
        self._settle()

    def _settle(self):
        def is_done():
            time.sleep(0.3)
            self.load.look()
            return not self.load.queue and set(self.load.nodes.values()) == {"idle"}

        try:
            wait_for(is_done, "the queue to empty")
        except AssertionError as error:
            self.journal.complaints.append(("the cluster does not come to rest",
                                            f"{error}: {self.load.queue}, {self.load.nodes}"))
        self.testimony.close()

    def audit(self):
        listing = list_records(self.login)
        self.login.run("sacct", "-D", "-S", "2001-01-01", "-o", "ALL")
        self.login.run("sreport", "cluster", "utilization")
        self.login.run("scontrol", "show", "job")
        self.twins.check_one_writer_for_each_epoch()
        return Audit(self.load.plans, self.testimony, self.journal, listing, NODE_CPUS,
                     self.promptness, SILENCE_SECONDS)

    def report(self, audit):
        lines = [f"{len(audit.falsehoods)} false in {len(self.load.plans)} jobs under"
                 f" {self.faults.total()} faults, seed {self.seed}: "
                 + ", ".join(f"{count} {state}" for state, count in sorted(audit.states.items())),
                 *(f"{count:6} {case}" for case, count in sorted(audit.hard_cases.items())),
                 f"{'fault':26}{'count':>6}  seconds until a commit: median, most"]
        for fault, count in sorted(self.faults.items()):
            times = self.outages.get(fault)
            lines.append(f"{fault:26}{count:6}"
                         + (f"  {statistics.median(times):.1f}, {max(times):.1f}" if times else ""))
        return "\n".join(lines)
