"""What really happened in a cluster: what the jobs wrote, and what was done to them.

All hosts share this machine's clock and process ids. Each time here is a bound that holds under any
load: a thing is noted before it is tried, and its end after it was seen to be over.
"""

import contextlib
import math
import os
import shutil
import threading
import time
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from harness import is_alive


@dataclass
class Witness:
    """One process of fault_job.sh: a script or a task."""
    node: str
    pid: int
    first: float
    last: float
    status: int | None = None  # that it was about to exit with, of its own accord
    was_stopped: bool = False
    gone: float = math.inf  # when it was seen to have exited with that status

    def has_ended(self):
        return self.status is not None and not self.was_stopped


@dataclass
class Srun:
    began: float
    tasks_due: int
    status_due: int
    tasks: list = field(default_factory=list)
    status: int | None = None
    returned: float = math.inf

    def has_ended(self):
        return sum(task.has_ended() for task in self.tasks) == self.tasks_due

    def went_well(self):
        return self.has_ended() and self.status == self.status_due


@dataclass
class Attempt:
    scripts: list = field(default_factory=list)
    sruns: dict = field(default_factory=dict)
    lines: list = field(default_factory=list)

    @property
    def script(self):
        return self.scripts[0]

    def tasks(self):
        return [task for srun in list(self.sruns.values()) for task in srun.tasks]

    def witnesses(self):
        return self.scripts + self.tasks()

    def was_cut_short(self):
        return not (self.script.has_ended() and all(s.has_ended() for s in self.sruns.values()))

    def went_well(self):
        return self.script.has_ended() and all(s.went_well() for s in self.sruns.values())


class Testimony:
    """Follows the file that fault_job.sh writes, and sees each script that has ended go."""

    def __init__(self, work):
        shutil.copy(Path(__file__).with_name("fault_job.sh"), work)
        os.mkfifo(work / "nap")
        (work / "seen").touch()
        self.attempts = {}  # by the job's id as sacct shows it, and the attempt's number
        self._file = (work / "seen").open()
        self._partial_line = ""
        self._witnesses = {}
        self._leaving = []
        self._is_over = threading.Event()
        self._reader = threading.Thread(target=self._follow, daemon=True)
        self._reader.start()

    def close(self):
        self._is_over.set()
        self._reader.join()
        if not self._file.closed:
            with self._file:
                self._catch_up()

    def at_work(self):
        """The attempts whose script has started, is alive and has not said that it ends."""
        return {key: attempt for key, attempt in self.attempts.copy().items()
                if attempt.script.status is None and attempt.script.last > time.time() - 60
                and is_alive(attempt.script.pid)}

    def _follow(self):
        while not self._is_over.wait(0.05):
            self._catch_up()

    def _catch_up(self):
        *lines, self._partial_line = (self._partial_line + self._file.read()).split("\n")
        for line in lines:
            self._hear(line)
        for script in self._leaving:
            if not is_alive(script.pid):
                script.gone = time.time()
        self._leaving = [script for script in self._leaving if script.gone == math.inf]

    def _hear(self, line):
        when, job, number, role, node, pid, word, *details = line.split()
        when, key = float(when), (job, int(number))
        attempt = self.attempts.get(key, Attempt())
        if word == "start":
            company = attempt.scripts if role == "script" else attempt.sruns[role].tasks
            company.append(Witness(node, int(pid), when, when))
            self._witnesses[key, role, pid] = company[-1]
            self.attempts[key] = attempt
        witness = self._witnesses.get((key, role, pid))
        if witness is None:
            return  # It was stopped before it could say that it had started.
        witness.last = when
        if word == "srun":
            attempt.sruns[details[0]] = Srun(when, int(details[1]), int(details[2]))
        elif word == "returned":
            srun = attempt.sruns[details[0]]
            srun.status, srun.returned = int(details[1]), when
        elif word == "stopped":
            witness.was_stopped = True
        elif word == "end":
            witness.status = int(details[0])
            if role == "script":
                self._leaving.append(witness)
        if word != "beat":
            attempt.lines.append((when, " ".join([role, "on", node, word, *details])))


@dataclass
class Cause:
    """Something that may end attempts in `state`. It took effect between `at` and `until`."""
    what: str
    state: str
    job: str | None = None  # None: any
    node: str | None = None  # None: any
    victims: set | None = None  # names of spool entries, for a kill that was aimed
    at: float = field(default_factory=time.time)
    until: float = math.inf
    was_accepted: bool = False


@dataclass
class Spell:
    what: str
    node: str | None  # None: the whole cluster
    start: float
    end: float = math.inf


SILENCE, NO_ROOM, KILL = "given up for its silence", "full spool", "keeper killed"


class Journal:
    """What was done to the jobs and the cluster, and what the commands showed meanwhile."""

    def __init__(self):
        self.causes = []
        self.hindrances = []  # Spells in which news may have been held up
        self.deafness = defaultdict(list)  # by node: Spells in which no order could reach a keeper
        self.last_shown = defaultdict(dict)  # by state and attempt: when squeue was asked
        self.complaints = []  # of a kind and a story

    @contextlib.contextmanager
    def cause(self, *description, **target):
        cause = Cause(*description, **target)
        self.causes.append(cause)
        yield cause
        cause.until = time.time()

    @contextlib.contextmanager
    def _spell(self, spells, what, node):
        spell = Spell(what, node, time.time())
        spells.append(spell)
        yield
        spell.end = time.time()

    def hindrance(self, what, node=None):
        return self._spell(self.hindrances, what, node)

    def deaf(self, node):
        return self._spell(self.deafness[node], "deaf", node)

    def earliest_arrival(self, node, given):
        """When an order that was given then can have reached a keeper of that node."""
        return max([given] + [spell.end for spell in self.deafness[node] if spell.start <= given])

    def hindrances_in(self, start, end, nodes):
        return [spell for spell in self.hindrances
                if spell.end > start and spell.start < end and spell.node in (None, *nodes)]

    def unhindered_seconds(self, start, end, nodes=(), only=None):
        """From start to end, less the time in which the cluster or those nodes were hindered."""
        spells = [each for each in self.hindrances_in(start, end, nodes) if only in (None, each.what)]
        seconds = 0
        for spell in sorted(spells, key=lambda spell: spell.start):
            seconds += max(0, spell.start - start)
            start = max(start, spell.end)
        return seconds + max(0, end - start)
