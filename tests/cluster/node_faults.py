"""The faults of one node. Each says whether it found something to strike, and leaves the node whole."""

import contextlib
import os
import signal
import time
from pathlib import Path

from ground_truth import KILL, NO_ROOM
from harness import is_alive, kill, read_process_file, wait_for
from record_audit import FROZEN_KEEPER
from twin_site import send

AIMING_SECONDS = 2


def is_stopped(pid):
    return "State:\tT" in read_process_file(pid, "status")


def within(seconds, condition):
    """Returns the first true value of condition(), or a false one after that long."""
    deadline = time.monotonic() + seconds
    while not (value := condition()) and time.monotonic() < deadline:
        time.sleep(0.05)
    return value


def parent_of(pid):
    """0 if there is no such process."""
    return int((read_process_file(pid, "status").partition("PPid:")[2] or "0").split()[0])


def keeper_above(witness):
    pid = witness.pid
    while pid and read_process_file(pid, "comm") != "bulkhead-keeper\n":
        pid = parent_of(pid)
    return pid or None


class NodeFaults:
    # How often each is dealt. The aimed ones need a controller that answers, to hit what they mean.
    AIMED = {"kill_keeper_of_task": 3, "cancel_late": 2, "preempt_late": 2, "fill_spool": 2,
             "requeue_late": 1, "cancel_step_late": 2}
    WEIGHTS = AIMED | {"agent_away_too_long": 1, "cut_off_too_long": 1, "kill_agent": 3,
                       "freeze_agent": 2, "cut_node": 3, "kill_first_keeper": 2,
                       "kill_other_keeper": 3, "freeze_keeper": 3, "kill_spawner": 1,
                       "kill_all_processes": 1}

    def __init__(self, run, node, dice, cpus):
        self.twins, self.testimony, self.journal = run.twins, run.testimony, run.journal
        self.load, self.promptness = run.load, run.promptness
        self.node, self.name, self.dice, self.cpus = node, node.name, dice, cpus

    def _hold(self):
        time.sleep(self.dice.uniform(0.1, 2))

    def _expect(self, complaint, condition):
        """The cluster has its promptness for it, not counting faults of the controllers."""
        began = time.time()
        while not condition():
            if self.journal.unhindered_seconds(began, time.time()) > self.promptness:
                self.journal.complaints.append((complaint, f"{self.name}, from {began:.2f}"))
                return False
            time.sleep(0.1)
        return True

    def _fresh_state(self):
        began = time.time()
        wait_for(lambda: self.load.looked_at > began, "a look at the nodes")
        return self.load.nodes[self.name]

    def _scripts_here(self):
        return {job: attempt.script for (job, _), attempt in self.testimony.at_work().items()
                if attempt.script.node == self.name}

    # The agent and the link.

    @contextlib.contextmanager
    def _without_agent(self):
        with self.journal.hindrance("no agent", self.name):
            self.node.stop("agent")
            with self.journal.deaf(self.name):
                yield
            self._start_agent()

    def _start_agent(self):
        before = self.node.log("agent").count("registered with cluster")
        self.node.start_agent()
        self.node.await_log("agent", "registered with cluster", before + 1)

    @contextlib.contextmanager
    def _late_agent(self):
        pid = self.node.daemons["agent"].pid
        with self.journal.hindrance("frozen agent", self.name):
            send(pid, signal.SIGSTOP)
            wait_for(lambda: is_stopped(pid), "the agent to stop")
            with self.journal.deaf(self.name):
                yield
            send(pid, signal.SIGCONT)

    @contextlib.contextmanager
    def _cut_off(self):
        with self.journal.hindrance("cut off", self.name):
            self.node.cut()
            with self.journal.deaf(self.name):
                yield
            self.node.mend()

    def _for_a_moment(self, fault):
        with fault:
            self._hold()
        return True

    def _until_given_up(self, fault):
        if not within(AIMING_SECONDS, self._scripts_here):
            return False
        with fault:
            wait_for(lambda: "down" in self._fresh_state(), f"{self.name} to be given up")
            # Some return before their jobs can start again, and some after.
            time.sleep(self.dice.choice([0, 0, 7]))
        wait_for(lambda: "down" not in self._fresh_state(), f"{self.name} to return")
        return True

    def kill_agent(self):
        return self._for_a_moment(self._without_agent())

    def freeze_agent(self):
        return self._for_a_moment(self._late_agent())

    def cut_node(self):
        return self._for_a_moment(self._cut_off())

    def agent_away_too_long(self):
        return self._until_given_up(self._without_agent())

    def cut_off_too_long(self):
        return self._until_given_up(self._cut_off())

    def _order_late(self, order):
        """Gives the order for a job that has ended, of which the controller cannot know yet."""
        if not within(AIMING_SECONDS, self._scripts_here):
            return False
        with self._late_agent():
            scripts = self._scripts_here()
            ended = within(AIMING_SECONDS, lambda: [job for job, script in scripts.items()
                                                    if script.gone < time.time()])
            is_given = bool(ended) and order(ended[0])
            time.sleep(0.3)
        return is_given

    def cancel_late(self):
        return self._order_late(self.load.cancel)

    def requeue_late(self):
        return self._order_late(self.load.requeue)

    def preempt_late(self):
        return self._order_late(lambda _: self.load.preempt(self.name, self.cpus))

    def cancel_step_late(self):
        """The order reaches a step's tasks on other nodes before it reaches their script."""
        def with_tasks_elsewhere():
            return [job for (job, _), attempt in self.testimony.at_work().items()
                    if attempt.script.node == self.name
                    and any(task.node != self.name and task.status is None for task in attempt.tasks())]

        if not (jobs := within(AIMING_SECONDS, with_tasks_elsewhere)):
            return False
        with self._late_agent():
            is_given = self.load.cancel(jobs[0])
            self._hold()
        return is_given

    # Keepers.

    def _keepers(self):
        """By process id: the name of its spool entry."""
        found = {}
        for pid in (pid for pid, name in self.node.processes().items() if name == "bulkhead-keeper"):
            with contextlib.suppress(OSError):
                for link in Path(f"/proc/{pid}/fd").iterdir():
                    directory, entry = os.path.split(os.readlink(link))
                    if directory == self.twins.spool(self.node) and entry[0].isdigit():
                        found[pid] = entry.removesuffix(" (deleted)")
        return found

    def _kill_keeper(self, choose):
        """choose() returns the process ids that will do."""
        pids = within(AIMING_SECONDS, lambda: sorted(set(choose()) - {None}))
        if not pids:
            return False
        pid = self.dice.choice(pids)
        with self.journal.cause(KILL, "NODE_FAIL", node=self.name, victims=set()) as cause:
            if entry := self._keepers().get(pid):
                cause.victims.add(entry)
                kill(pid)
        return bool(cause.victims)

    def kill_first_keeper(self):
        return self._kill_keeper(lambda: map(keeper_above, self._scripts_here().values()))

    def kill_keeper_of_task(self):
        """Of a job whose script runs on another node."""
        if self.node is self.twins.nodes[0]:
            return False
        return self._kill_keeper(lambda: [
            keeper_above(task) for attempt in self.testimony.at_work().values()
            for task in attempt.tasks() if task.node == self.name != attempt.script.node
            and task.status is None and is_alive(task.pid)])

    def kill_other_keeper(self):
        """One that has no script: it is starting, ending, or on a later node of its job."""
        return self._kill_keeper(lambda: time.sleep(0.1) or self._keepers().keys() - set(
            map(keeper_above, self._scripts_here().values())))

    def freeze_keeper(self):
        keepers = within(AIMING_SECONDS, lambda: time.sleep(0.1) or self._keepers())
        if not keepers:
            return False
        pid = self.dice.choice(sorted(keepers))
        with self.journal.hindrance(FROZEN_KEEPER, self.name):
            send(pid, signal.SIGSTOP)
            within(0.5, lambda: is_stopped(pid))
            if not self._expect("a stopped keeper stays stopped", lambda: not is_stopped(pid)):
                send(pid, signal.SIGCONT)
        return True

    def kill_spawner(self):
        """It harms no job."""
        spawners = [pid for pid, name in self.node.processes().items() if name == "bulkhead-spawn"
                    and parent_of(pid) == self.node.daemons["agent"].pid]
        with self.journal.hindrance("spawner killed", self.name):
            for pid in spawners:
                kill(pid)
        return bool(spawners)

    def kill_all_processes(self):
        with self.journal.hindrance("all processes killed", self.name):
            with self.journal.cause(KILL, "NODE_FAIL", node=self.name):
                self.node.power_off()
            self._hold()
            self._start_agent()
        return True

    # The spool.

    def fill_spool(self):
        """Until the node has had to say that it cannot start a job."""
        spool = self.twins.spool(self.node)

        def is_drained():
            return "drain" in self._fresh_state()

        def stays_full_and_drains():
            # What ending jobs set free would be enough for the next ones.
            self.node.attempt("dd", "if=/dev/zero", f"of={spool}/filler", "bs=4k", "oflag=append",
                              "conv=notrunc")
            return is_drained()

        def unstarted():
            return {key for key, node in self.load.running.items()
                    if node == self.name and key not in self.testimony.attempts}

        with (self.journal.cause(NO_ROOM, "NODE_FAIL", node=self.name),
              self.twins.full_disk(self.node, spool)):
            within(2 * AIMING_SECONDS, stays_full_and_drains)
            waiting = unstarted()
            self._expect("a job is RUNNING on a node that has no room, and does not say so",
                         lambda: stays_full_and_drains() or not waiting & unstarted())
        if not self._expect("a node stays drained though it has room again",
                            lambda: not is_drained()):
            self.load.resume(self.name)
        return True
