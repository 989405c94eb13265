"""Holds a cluster's records against the ground truth.

An order that may have reached a keeper while the script still lived leaves both outcomes open. Only
`promptness` depends on speed: the seconds that anything may take while no fault hinders it.
"""

import math
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from ground_truth import KILL, NO_ROOM, SILENCE
from harness import UNFINISHED

OWN = ("COMPLETED", "FAILED")
MOST_NODE_FAILURES = 3
FROZEN_KEEPER = "freeze keeper"
FIELDS = ("JobID,JobIDRaw,JobName,Restarts,State,ExitCode,NodeList,Submit,Start,End,ElapsedRaw,"
          "Suspended,MaxRSS,SystemComment")


@dataclass
class Plan:
    """What was submitted and acknowledged."""
    cpus: int  # on each node
    may_requeue: bool = True


@dataclass
class Record:
    job: str
    raw_id: str
    name: str
    number: int
    state: str
    exit_code: str
    nodes: list
    submit: int | None
    start: int | None
    end: int | None
    elapsed: int
    suspended: int
    memory: str
    line: str
    steps: dict = field(default_factory=dict)
    successor: "Record | None" = None


def expand(text):
    """Of "n[1,3-4]" or "7_[1-2]"."""
    match = re.fullmatch(r"(.*)\[(.*)\]", text)
    if not match:
        return [text]
    ranges = [[int(end) for end in part.split("-")] for part in match[2].split(",")]
    return [f"{match[1]}{number}" for ends in ranges for number in range(ends[0], ends[-1] + 1)]


def list_records(host):
    # By state, or those that ended without ever being eligible would be left out.
    return host.run("sacct", "-nPD", "-S", "2001-01-01", "-E", "2100-01-01", "-o", FIELDS,
                    "-s", "PD,R,S,CD,F,CA,TO,OOM,NF,RQ,PR,DL",
                    env={"SLURM_TIME_FORMAT": "%s"})


def parse_records(listing):
    """Each job's attempts, in order."""
    jobs, owner = defaultdict(list), None
    for line in listing.splitlines():
        (ids, raw_id, name, number, state, code, nodes, *times, elapsed, suspended, memory,
         _) = line.split("|")
        hours, minutes, seconds = map(int, suspended.split(":"))
        for job in expand(ids):
            record = Record(job, raw_id, name, int(number or 0), state.split()[0], code,
                            [] if nodes.startswith("None") else expand(nodes),
                            *(int(time) if time.isdigit() else None for time in times),
                            int(elapsed), 3600 * hours + 60 * minutes + seconds, memory, line)
            if "." in job:
                owner.steps[name] = record
            else:
                jobs[job].append(owner := record)
    for records in jobs.values():
        records.sort(key=lambda record: record.number)
        for record, successor in zip(records, records[1:]):
            record.successor = successor
    return jobs


def only_lacked_room(record, causes):
    """On several nodes, a script may have begun and been stopped before it could say so."""
    return len(record.nodes) == 1 and {cause.what for cause in causes} == {NO_ROOM}


class Audit:
    def __init__(self, plans, testimony, journal, listing, node_cpus, promptness, silence_seconds=300):
        self.plans, self.attempts, self.journal = plans, testimony.attempts, journal
        self.jobs = parse_records(listing)
        self.promptness, self.silence_seconds = promptness, silence_seconds
        self.falsehoods = list(journal.complaints)
        self.states = Counter()  # of each job's last attempt
        self.hard_cases = Counter()  # that the run has brought about
        for job in plans.keys() ^ self.jobs.keys():
            self.falsehoods.append(("a job is lost, or was never acknowledged", job))
        recorded = {(job, record.number) for job in self.jobs for record in self.jobs[job]}
        for key in self.attempts.keys() - recorded:
            self.falsehoods.append(("an attempt ran and has no record", str(key)))
        for job, plan in plans.items():
            if plan and (records := self.jobs.get(job)):
                self._judge(records)
        self._check_cpus(node_cpus)

    def verdict(self, stories=3):
        """Empty if all is true. It tells the first few stories of each kind."""
        kinds = defaultdict(list)
        for kind, story in self.falsehoods:
            kinds[kind].append(story)
        return "\n".join([f"{len(told):5} times: {kind}" for kind, told in kinds.items()]
                         + [f"\n== {kind}\n{story}" for kind, told in kinds.items()
                            for story in told[:stories]])

    def _judge(self, records):
        self.states[records[-1].state] += 1
        for record in records:
            attempt = self.attempts.get((record.job, record.number))
            if record.end is None or record.state in UNFINISHED - {"REQUEUED"}:
                found = ["a record is not final"]
            else:
                causes = self._causes_of(record, attempt)
                found = [*self._check_state(record, attempt, causes),
                         *self._check_sequel(record, attempt, causes),
                         *self._check_times(record, attempt, causes),
                         *self._check_steps(record, attempt, causes)]
            self.falsehoods += [(kind, self._story(record, attempt)) for kind in found]
        if len({record.number for record in records}) != len(records):
            self.falsehoods.append(("an attempt has two records", self._story(records[0], None)))

    def _earliest_start(self, record):
        """Start itself may have moved to when the node began."""
        return max(record.submit, self.journal.last_shown["PENDING"].get((record.job, record.number), 0))

    def _causes_of(self, record, attempt):
        born = self._earliest_start(record)
        over = record.successor.submit + 1 if record.successor else math.inf
        busy_nodes = {witness.node for witness in attempt.witnesses()} if attempt else set()

        def applies(cause):
            if cause.job is not None:
                return cause.job == record.job and cause.until >= record.submit
            if cause.until < born or cause.at > over:
                return False
            if cause.node is not None and record.nodes and cause.node not in record.nodes:
                return False
            if cause.victims is not None:
                # A keeper may have taken its next job between the aim and the kill.
                is_new = not attempt or attempt.script.first > cause.at
                return is_new or f"{record.raw_id}.{record.number}" in cause.victims
            return cause.what != NO_ROOM or cause.node not in busy_nodes

        return [cause for cause in self.journal.causes if applies(cause)]

    def _came_in_time(self, cause, record, attempt):
        """Whether it may have struck before the work was over, and was known to be."""
        script = attempt.script
        if cause.what == KILL and cause.node == script.node:
            return True
        if cause.node != script.node and any(task.node == cause.node for task in attempt.tasks()):
            return True
        steps_over = max((srun.returned for srun in attempt.sruns.values()), default=0)
        return any(self.journal.earliest_arrival(node, cause.at)
                   < (script.gone if node == script.node else steps_over) for node in record.nodes)

    def _check_state(self, record, attempt, causes):
        if attempt and len(attempt.scripts) > 1:
            yield "an attempt started twice"
        if attempt and (attempt.script.node not in record.nodes[:1]
                        or any(task.node not in record.nodes for task in attempt.tasks())):
            yield "a record names the wrong nodes"
            return
        may_lack_stream = self._may_have_lost_a_stream(record, attempt)
        is_settled = attempt and attempt.went_well() and not may_lack_stream and not any(
            self._came_in_time(cause, record, attempt) for cause in causes)
        self._count_hard_cases(record, attempt, causes, is_settled)
        if record.state in OWN:
            if not attempt or attempt.was_cut_short():
                yield f"work that was cut short is {record.state}"
            elif (record.state, record.exit_code) != (OWN[attempt.script.status != 0],
                                                      f"{attempt.script.status}:0"):
                yield "a record has another exit status than its script"
        elif is_settled:
            yield f"work that had ended by itself is {record.state}"
        elif record.state not in {cause.state for cause in causes} and not (
                record.state == "NODE_FAIL" and may_lack_stream):
            yield f"a record is {record.state}, and nothing that was done explains it"

    def _may_have_lost_a_stream(self, record, attempt):
        """srun gives up on a node by its own clock, or when a fault keeps its step from starting."""
        for srun in attempt.sruns.values() if attempt else ():
            over = min(srun.returned, record.end + 2)
            was_hindered = self.journal.hindrances_in(srun.began, over, record.nodes)
            if over - srun.began >= self.silence_seconds or (was_hindered and not srun.went_well()):
                return True
        return False

    def _count_hard_cases(self, record, attempt, causes, is_settled):
        if not attempt:
            self.hard_cases["attempts that never ran"] += bool(record.nodes)
        elif attempt.was_cut_short():
            case = "scripts that went on after a lost step" if attempt.script.has_ended() else (
                "scripts that were stopped")
            self.hard_cases[case] += 1
        elif is_settled:
            deaf = self.journal.deafness[attempt.script.node]
            late = {cause.what for cause in causes for spell in deaf
                    if spell.start < attempt.script.last and spell.start < cause.at < spell.end}
            if late:
                case = "given up for silence" if SILENCE in late else "sent an order"
                self.hard_cases[f"scripts that ended unheard, and were {case}"] += 1

    def _check_sequel(self, record, attempt, causes):
        """Whether the job runs again when it should, and only then."""
        plan, later, records = self.plans[record.job], record.successor, self.jobs[record.job]
        accepted = [cause for cause in self.journal.causes
                    if cause.job == record.job and cause.was_accepted]
        if attempt and any(self._earliest_start(record) > cause.until
                           or self._is_late(cause.until, attempt.script.first, record.nodes)
                           for cause in accepted if cause.state == "CANCELLED"):
            yield "a job started after it was cancelled"
        if attempt and not plan.may_requeue and any(
                (record.job, each.number) in self.attempts for each in records
                if each.number < record.number):
            yield "a job ran twice in spite of --no-requeue"
        if later is None:
            if len(records) == 1 and any(cause.state == "REQUEUED" for cause in accepted):
                yield "a job that was requeued did not run again"
            lacked_room = not attempt and only_lacked_room(record, causes)
            if (record.state == "REQUEUED" or lacked_room or plan.may_requeue and (
                    record.state == "PREEMPTED"
                    or record.state == "NODE_FAIL" and len(records) <= MOST_NODE_FAILURES)):
                yield f"a job stays {record.state}, though it is to run again"
        elif record.state in OWN and not any(cause.state == "REQUEUED" for cause in causes):
            silences = [cause for cause in causes
                        if cause.what == SILENCE and cause.at - 1 <= later.submit <= cause.until]
            if not silences:
                yield "work that had ended by itself was queued again"
            elif (record.job, later.number) in self.attempts:
                self.hard_cases["jobs that ran twice after a silence"] += 1
                if self._is_late(max(cause.until for cause in silences), later.start, record.nodes):
                    yield "work was started again after its node had returned with its end"

    def _is_late(self, due, done, nodes, only=None):
        return self.journal.unhindered_seconds(due, done, nodes, only) > self.promptness

    def _check_times(self, record, attempt, causes):
        if record.start is None:
            if attempt or record.elapsed:
                yield "a record has no start"
            return
        # Records have whole seconds.
        if abs(record.end - record.start - record.suspended - record.elapsed) > 1:
            yield "Elapsed is not the time from Start to End"
        shown = self.journal.last_shown["RUNNING"].get((record.job, record.number), 0)
        if not attempt:
            if self._is_late(record.start + 1, max(record.end, shown), record.nodes):
                yield "a job was RUNNING, and never ran"
            elif record.elapsed and only_lacked_room(record, causes):
                yield "a job that could not start is billed"
            return
        script = attempt.script
        if record.start > script.first + 1:
            yield "a job ran before its Start"
        if self._is_late(record.start + 1, script.first, record.nodes[:1]):
            yield "a job was RUNNING long before it ran"
        # Until its node returns, a script that was given up runs on.
        was_lost = record.state not in OWN and any(c.what in (SILENCE, KILL) for c in causes)
        if record.end + 2 <= script.last and not was_lost:
            yield "a job ran after its End"
        # A script is quiet while it waits for srun.
        last_sign = max(witness.last for witness in attempt.witnesses())
        if record.state in OWN:
            if self._is_late(last_sign, record.end, [script.node], only=FROZEN_KEEPER):
                yield "a job is billed for time after its own end"
        elif self._is_late(last_sign, record.end, record.nodes):
            yield "a job is billed for time after it was stopped"
        if self._is_late(last_sign, shown, record.nodes):
            yield "a job was RUNNING long after it had ended"

    def _check_steps(self, record, attempt, causes):
        if any(step.end is None or step.state in UNFINISHED - {"REQUEUED"}
               for step in record.steps.values()):
            yield "a step's record is not final"
        batch = record.steps.get("batch")
        if batch and batch.state in OWN and not (attempt and attempt.script.status is not None):
            yield f"a script that was cut short has a batch step that is {batch.state}"
        if not attempt:
            return
        if record.state in OWN:
            if not batch or (batch.state, batch.exit_code) != (record.state, record.exit_code):
                yield "a batch step disagrees with its job"
            elif not batch.memory and not any(cause.what == KILL for cause in causes):
                yield "a script that ended by itself has no usage"
        for name, srun in attempt.sruns.items():
            step = record.steps.get(name)
            ended = sum(task.status is not None for task in srun.tasks)
            if len(srun.tasks) > srun.tasks_due:
                yield "a task started twice"
            if step is None:
                if srun.tasks:
                    yield "a step ran and has no record"
            elif step.state == "COMPLETED" and ended < srun.tasks_due:
                yield "a step that was cut short is COMPLETED"
            elif record.state in OWN and srun.went_well() and (step.state, step.exit_code) != (
                    OWN[srun.status != 0], f"{srun.status}:0"):
                yield f"a step that had ended by itself is {step.state}"

    def _check_cpus(self, node_cpus):
        changes = defaultdict(list)
        for (job, _), attempt in self.attempts.items():
            for node in {witness.node for witness in attempt.witnesses()}:
                there = [witness for witness in attempt.witnesses() if witness.node == node]
                cpus = self.plans[job].cpus if job in self.plans else 0
                changes[node] += [(min(witness.first for witness in there), -cpus, job),
                                  (max(witness.last for witness in there), cpus, job)]
        for node, history in changes.items():
            free = node_cpus
            for when, cpus, job in sorted(history):
                free += cpus
                if free < 0 and cpus < 0:
                    self.falsehoods.append(("a CPU was given out twice", f"{job} on {node} at {when}"))

    def _story(self, record, attempt):
        """The job's records, and all that concerns the attempt, in seconds from its Start."""
        zero = record.start or record.submit
        events = list(attempt.lines) if attempt else []
        if attempt and attempt.script.gone != math.inf:
            events.append((attempt.script.gone, "script is gone"))
        horizon = max([record.end or zero, *(when for when, _ in events)]) + 10
        for cause in self._causes_of(record, attempt):
            if cause.at < horizon or cause.job:
                events.append((cause.at, f"* {cause.what} {cause.node or ''},"
                                         f" until {cause.until - zero:.2f}"))
        events += [(spell.start, f"~ {spell.what} {spell.node or ''}, until {spell.end - zero:.2f}")
                   for spell in self.journal.hindrances_in(zero, horizon, record.nodes) if spell.what]
        lines = [row.line for each in self.jobs[record.job] for row in (each, *each.steps.values())]
        return "\n".join([f"attempt {record.number} of job {record.job}, from {zero}:", FIELDS, *lines,
                          *(f"{when - zero:8.2f} {text}" for when, text in sorted(events))])
