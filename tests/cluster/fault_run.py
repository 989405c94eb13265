"""Seeded faults under load, and the audit afterwards. bench/faults runs it at length."""

import random
import shutil
import signal
import statistics
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import UNFINISHED, kill, wait_for
from twin_site import send

MOST_QUEUED = 12


class FaultRun:
    """In each round, one fault strikes the controllers or the store while several strike nodes."""

    def __init__(self, twins, seed, longest_hold):
        self.twins, self.login, self.seed = twins, twins.login, seed
        self.longest_hold = longest_hold  # of a node's fault, in seconds
        self.faults = Counter()
        self.outages = defaultdict(list)
        self.acknowledged = {}  # by name: the id and the status that it is to end with
        self._lock = threading.Lock()
        self._is_over = threading.Event()
        (self.login.work / "slots").mkdir()
        (self.login.work / "seen").touch()
        shutil.copy(Path(__file__).with_name("fault_job.sh"), self.login.work)

    def _count(self, fault):
        with self._lock:
            self.faults[fault] += 1

    def _submit_jobs(self):
        dice = random.Random(self.seed)
        while not self._is_over.wait(0.5):
            self._resume_nodes()
            for _ in range(MOST_QUEUED - len(self.login.queue("-t", "PENDING"))):
                name, status = f"job{len(self.acknowledged)}", dice.choice([0, 0, 3, 7])
                result = self.login.attempt(
                    "sbatch", "--parsable", "-J", name, "-c", dice.randint(1, 3), "-o", "/dev/null",
                    "fault_job.sh", name, dice.choice([0.1, 0.5, 1, 2]), status)
                if "cannot save new jobs" in result.stderr:
                    break
                assert result.returncode == 0, result.stderr
                self.acknowledged[name] = (result.stdout.strip(), status)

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

    # Faults of a node, which last `hold` seconds.

    def _find_keeper(self, node):
        def keepers():
            return [pid for pid, name in node.processes().items() if name == "bulkhead-keeper"]

        # While the controllers are away, a node runs out of jobs.
        return wait_for(keepers, f"a job on {node.name}")[0]

    def kill_agent(self, node, hold):
        node.stop("agent")
        time.sleep(hold)
        node.start_agent()

    def freeze_agent(self, node, hold):
        self._freeze(node.daemons["agent"].pid, hold)

    def kill_keeper(self, node, _hold):
        kill(self._find_keeper(node))

    def freeze_keeper(self, node, hold):
        self._freeze(self._find_keeper(node), hold)

    def cut_node(self, node, hold):
        node.cut()
        time.sleep(hold)
        node.mend()

    def fill_node(self, node, hold):
        with self.twins.full_disk(node, self.twins.spool(node)):
            time.sleep(hold)

    def _freeze(self, pid, hold):
        send(pid, signal.SIGSTOP)
        time.sleep(hold)
        send(pid, signal.SIGCONT)

    def _strike_node(self, node, plan):
        for fault, hold in plan:
            fault(node, hold)
            self._count(fault.__name__.replace("_", " "))

    def _resume_nodes(self):
        """As an administrator would, after a full disk."""
        for name, state in self.login.node_states().items():
            if state.startswith("drain"):
                self.login.attempt("scontrol", "update", f"NodeName={name}", "State=RESUME")

    def run(self, faults, node_faults_a_round):
        """At least so many faults, and each kind."""
        dice = random.Random(self.seed)

        def deal(kinds):
            while True:
                yield from dice.sample(kinds, len(kinds))

        central = [self.kill_leader, self.freeze_leader, self.cut_leader, self.fill_store]
        if self.twins.postgres:
            central += [self.restart_postgres, self.crash_postgres]
        central.append(self.kill_standby)
        faults = max(faults, len(central) * (1 + node_faults_a_round))
        central = deal(central)
        local = deal([self.kill_agent, self.freeze_agent, self.kill_keeper, self.freeze_keeper,
                      self.cut_node, self.fill_node])
        with ThreadPoolExecutor(2 + len(self.twins.nodes)) as pool:
            load = pool.submit(self._submit_jobs)
            try:
                while self.faults.total() < faults and not load.done():
                    plans = defaultdict(list)
                    for turn in range(node_faults_a_round):
                        is_long = dice.random() < 0.03
                        hold = self.longest_hold if is_long else dice.uniform(0.1, 1)
                        plans[turn % len(self.twins.nodes)].append((next(local), hold))
                    nodes = dice.sample(self.twins.nodes, len(self.twins.nodes))
                    strikes = [pool.submit(self._strike_node, nodes[index], plan)
                               for index, plan in plans.items()]
                    next(central)()
                    for strike in strikes:
                        strike.result()
            finally:
                self._is_over.set()
            load.result()

        def is_done():
            self._resume_nodes()
            return not self.login.queue()

        wait_for(is_done, "the queue to empty")

    def audit(self):
        """Returns the final states, counted."""
        seen = Counter(tuple(line.split()) for line in self.login.read("seen").splitlines())
        assert not [line for line in seen if line[0] == "overbooked"], "CPUs were given out twice"
        starts = Counter((name, attempt) for word, name, _, attempt, _ in seen.elements()
                         if word == "start")
        assert not [key for key, count in starts.items() if count > 1], "an attempt ran twice"

        records = defaultdict(list)
        fields = "JobName,JobID,State,ExitCode,NodeList"
        for name, *record in self.login.records(fields, "-X", "--duplicates", "-S", "2001-01-01"):
            records[name].append(record)
        assert records.keys() == self.acknowledged.keys()
        for _, name, job, attempt, node in seen:
            assert [job, node] == [records[name][int(attempt)][i] for i in (0, 3)], records[name]

        states = Counter()
        for name, (job, status) in self.acknowledged.items():
            *earlier, (_, state, code, node) = records[name]
            story = f"{name}: {records[name]}, {[line for line in seen if line[1] == name]}"
            assert {record[0] for record in records[name]} == {job}, story
            assert all(record[1] in ("NODE_FAIL", "REQUEUED") for record in earlier), story
            assert state not in UNFINISHED, story
            if state != "NODE_FAIL":
                assert (state, code) == ("FAILED" if status else "COMPLETED", f"{status}:0"), story
                assert ("end", name, job, str(len(earlier)), node) in seen, story
            states[state] += 1
            states["attempts repeated"] += len(earlier)
        self.twins.check_one_writer_for_each_epoch()
        return states

    def report(self, states):
        lines = [f"{self.faults.total()} faults, seed {self.seed}, {len(self.acknowledged)} jobs: "
                 + ", ".join(f"{count} {state}" for state, count in sorted(states.items())),
                 f"{'fault':26}{'count':>6}  seconds until a commit: median, most"]
        for fault, count in sorted(self.faults.items()):
            times = self.outages.get(fault)
            lines.append(f"{fault:26}{count:6}"
                         + (f"  {statistics.median(times):.1f}, {max(times):.1f}" if times else ""))
        return "\n".join(lines)
