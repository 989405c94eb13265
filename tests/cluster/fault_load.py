"""The users and the administrator of the fault run: they submit, cancel, requeue and look."""

import random
import re
import time

from ground_truth import SILENCE, Cause, Spell
from record_audit import Plan

WAITING_JOBS_A_NODE = 4
URGENT = ("PreemptType=preempt/partition_prio\nPreemptMode=REQUEUE\n"
          "PartitionName=urgent Nodes=ALL PriorityTier=5\n")


class Load:
    def __init__(self, login, journal, seed):
        self.login, self.journal = login, journal
        self.plans = {}  # by the id that sacct shows; None for a job that does not testify
        self.queue = {}  # each job's state, at the last look
        self.running = {}  # the first node of each attempt that was RUNNING then
        self.nodes = {}  # each node's state
        self.looked_at = time.time()  # when the last look at the nodes began
        self.gives_orders = True
        self._dice = random.Random(seed)
        self._random_jobs, self._ordered = set(), set()
        self._new_and_waiting = 0
        self._silences = {}
        self._urgent = {}

    def submit(self, *arguments, cpus=1, options=(), tasks=0):
        """Returns the id, or None while the store is full. The arguments are fault_job.sh's."""
        array = [f"--array=1-{tasks}"] if tasks else []
        result = self.login.attempt("sbatch", "--parsable", "-c", cpus, "-t", 60, "-o", "output",
                                    "--open-mode=append", *array, *options, "fault_job.sh", *arguments)
        if "cannot save new jobs" in result.stderr:
            return None
        assert result.returncode == 0, result.stderr
        job = result.stdout.strip()
        for each in [f"{job}_{task + 1}" for task in range(tasks)] or [job]:
            self.plans[each] = Plan(cpus, "--no-requeue" not in options)
        return job

    def _submit_any(self):
        """Returns how many jobs it has tried to add."""
        dice = self._dice
        nodes, tasks = dice.choice([1, 1, 1, 2, 2, 3]), dice.choice([0, 0, 0, 0, 2, 4])
        steps = []
        for _ in range(dice.choice([0, 0, 0, 1] if nodes == 1 else [0, 1, 1, 1, 2])):
            width = dice.choice([nodes, nodes, dice.randint(1, nodes)])
            steps.append(dice.choice([0, 0, 4]))
            steps.append(f"{dice.randint(0, nodes - width)}:{width}:{dice.choice([1, 4, 8])}"
                         f":{dice.choice([0, 0, 0, 5])}")
        beats = dice.choice([0, 0, 0, 4] if steps else [0, 2, 4, 8, 12])
        status = dice.choice([0, 0, "last", 3] if steps else [0, 0, 0, 3, 7])
        # A shorter limit lets narrow jobs backfill.
        options = [f"-N{nodes}", f"-t{20 * nodes}", *dice.choice([[], [], [], ["--no-requeue"]])]
        self._random_jobs.add(self.submit(dice.choice(["die", "leave"]), beats, status, *steps,
                                          cpus=dice.choice([1, 1, 2, 3]), options=options, tasks=tasks))
        return tasks or 1

    def preempt(self, node, cpus):
        """Submits an urgent job, which may preempt others until it starts."""
        cause = Cause("urgent job", "PREEMPTED")
        self.journal.causes.append(cause)
        job = self.submit("die", 1, 0, cpus=cpus, options=["-p", "urgent", "-w", node])
        if job is None:
            cause.until = time.time()
        else:
            self._urgent[job] = cause
        return job is not None

    def cancel(self, job):
        return self._order("CANCELLED", job, "scancel")

    def requeue(self, job):
        return self._order("REQUEUED", job, "scontrol", "requeue")

    def _order(self, state, job, *command):
        """Each job gets one order at most. Returns whether it was accepted."""
        if job in self._ordered:
            return False
        self._ordered.add(job)
        with self.journal.cause(" ".join(command), state, job=job) as cause:
            result = self.login.attempt(*command, job)
            cause.was_accepted = result.returncode == 0 and not result.stderr
        return cause.was_accepted

    def look(self):
        self._look_at_nodes()
        urgent, began = self._urgent.copy(), time.time()
        rows = self.login.run("squeue", "-hr", "-O", "JobArrayID,State,RestartCnt,BatchHost")
        queue, running = {}, {}
        for job, state, number, *node in map(str.split, rows.splitlines()):
            queue[job] = state
            self.journal.last_shown[state][job, int(number)] = began
            if state == "RUNNING":
                [running[job, int(number)]] = node
        self.queue, self.running = queue, running
        self._new_and_waiting = len(re.findall(r"PENDING +0 ", rows))
        for job in urgent.keys() - queue.keys():
            self._urgent.pop(job).until = time.time()

    def _look_at_nodes(self):
        """A silent node stays down until it is resumed here, so none goes unnoticed."""
        began = time.time()
        rows = self.login.run("sinfo", "-hN", "-p", "main", "-O", "NodeList:20,StateComplete:80")
        nodes = {name: state.lower() for name, state in map(str.split, rows.splitlines())}
        for name, state in nodes.items():
            is_away = "not_responding" in state
            if is_away or "not_responding" in self.nodes.get(name, ""):
                self.journal.hindrances.append(Spell("", name, self.looked_at, time.time()))
            if "down" in state and name not in self._silences:
                self._silences[name] = Cause(SILENCE, "NODE_FAIL", node=name, at=self.looked_at)
                self.journal.causes.append(self._silences[name])
            if "down" in state and not is_away:
                self.resume(name)
                self._silences.pop(name).until = time.time()
        self.nodes, self.looked_at = nodes, began

    def resume(self, node):
        self.login.attempt("scontrol", "update", f"NodeName={node}", "State=RESUME")

    def keep_up(self, is_over):
        dice = self._dice
        while not is_over.wait(0.5):
            self.look()
            waiting = self._new_and_waiting
            while waiting < WAITING_JOBS_A_NODE * len(self.nodes):
                waiting += self._submit_any()
            if not self.gives_orders:
                continue
            own = sorted(job for job in self.queue if job.partition("_")[0] in self._random_jobs)
            if own and dice.random() < 0.15:
                dice.choice([self.cancel, self.requeue])(dice.choice(own))
            if not self._urgent and dice.random() < 0.03:
                self.preempt(dice.choice(sorted(self.nodes)), 4)
