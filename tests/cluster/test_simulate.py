"""bulkhead simulate, with small traces of our own."""

import gzip
import json
from pathlib import Path

import pytest

MASTERS_CONF = Path(__file__).resolve().parents[2] / "bench/masters.conf"
TWO_NODES = "DefMemPerNode=NONE\nNodeName=n[1-2] CPUs=2 RealMemory=1000\nPartitionName=main Nodes=ALL Default=YES\n"


def swf(*jobs):
    """Each job is (submit time, run time, size, limit)."""
    lines = [f"{i} {submit} -1 {run} {size} -1 -1 {size} {limit} -1 1 {i} -1 -1 -1 -1 -1 -1"
             for i, (submit, run, size, limit) in enumerate(jobs, 1)]
    return "\n".join(["; MaxProcs: 4", *lines, ""])


# The third job fits beside the first, and ends before the second can start.
TRACE = swf((0, 600, 2, 600), (10, 300, 4, 300), (20, 120, 2, 120))
SACCT = """\
JobID|User|Account|Submit|Elapsed|Timelimit|NCPUS
1|ann|lab|2026-03-01T10:00:00|00:10:00|00:10:00|1
2|ann|lab|2026-03-01T10:00:00|00:10:00|00:10:00|1
3|bob|lab|2026-03-01T10:00:00|00:10:00|00:10:00|64
"""


def figures(site, *options):
    return json.loads(site.run("bulkhead", "simulate", "--json", *options))


def test_policies(site):
    (site.work / "t.swf").write_text(TRACE)
    fcfs = figures(site, "--swf", "t.swf", "--policy", "fcfs")
    assert (fcfs["jobs"], fcfs["mean_wait"], fcfs["longest_wait"]) == (3, 490, 880)
    for policy in "easy", "predictive":
        result = figures(site, "--swf", "t.swf", "--policy", policy)
        assert result["longest_wait"] == 590
        assert result["mean_bounded_slowdown"] == pytest.approx((2 + 890 / 300) / 3, abs=1e-4)
        assert result["utilisation"] == pytest.approx(2640 / 3600, abs=1e-4)
    assert figures(site, "--swf", "t.swf", "--cpus", "8")["longest_wait"] == 0
    assert "Longest wait            590.0 s (00:09:50)\n" in site.run("bulkhead", "simulate", "--swf", "t.swf")


def test_a_trace_as_people_save_it(site):
    (site.work / "t.swf").write_text(TRACE)
    header, *jobs = TRACE.splitlines()
    saved = "\ufeff" + "\r\n".join([header, "", *(job.replace(" ", "\t") for job in reversed(jobs))])
    (site.work / "t.gz").write_bytes(gzip.compress(saved.encode()))
    assert figures(site, "--swf", "t.gz") == figures(site, "--swf", "t.swf")


def test_a_site_keeps_its_own_policy(site):
    (site.work / "t.swf").write_text(TRACE)
    (site.work / "a.conf").write_text("SchedulerType=sched/builtin\n" + TWO_NODES)
    assert figures(site, "--swf", "t.swf", "--conf", "a.conf")["longest_wait"] == 880
    assert figures(site, "--swf", "t.swf", "--conf", "a.conf", "--policy", "easy")["longest_wait"] == 590


def test_jobs_that_a_site_cannot_run_are_counted(site):
    (site.work / "jobs").write_text(SACCT)
    (site.work / "a.conf").write_text(TWO_NODES)
    result = figures(site, "--sacct", "jobs", "--conf", "a.conf")
    assert (result["jobs"], result["refused"] + result["never_started"], result["longest_wait"]) == (2, 1, 0)


def test_a_site_brings_its_accounts(site):
    (site.work / "jobs").write_text(SACCT.replace("|64", "|1"))
    (site.work / "a.conf").write_text("AccountingStorageEnforce=limits\n" + TWO_NODES)
    dump = "Cluster - 'old'\nParent - 'root'\nAccount - 'lab'\nParent - 'lab'\nUser - 'ann':MaxJobs=1\n"
    (site.work / "dump").write_text(dump)
    result = figures(site, "--sacct", "jobs", "--conf", "a.conf", "--accounts", "dump")
    assert (result["jobs"], result["refused"], result["longest_wait"]) == (2, 1, 600)
    assert figures(site, "--sacct", "jobs", "--conf", "a.conf")["longest_wait"] == 0
    (site.work / "dump").write_text(dump + "User - 'bob':MaxJobs=many\n")
    result = site.attempt("bulkhead", "simulate", "--sacct", "jobs", "--conf", "a.conf", "--accounts", "dump")
    assert result.returncode == 1 and "dump:6: " in result.stderr


def test_our_own_sacct_is_a_trace(cluster):
    cluster.run("sbatch", "--wait", "-c2", "-t5", "--wrap", "sleep 1.1")
    fields = "JobID,User,Account,Partition,QOS,Submit,Eligible,Start,End,Elapsed,Timelimit,NCPUS,NNodes,ReqTRES"
    (cluster.work / "jobs").write_text(cluster.run("sacct", "-aP", "-S", "now-1hours", "-o", fields))
    result = figures(cluster, "--sacct", "jobs")
    assert (result["jobs"], result["utilisation"]) == (1, 1)


@pytest.mark.parametrize("content, options, complaint", [
    (b"", ["--swf", "missing"], "cannot open missing"),
    (b"", ["--swf", "."], "cannot read ."),
    (b"", ["--swf", "t"], "no job"),
    (gzip.compress(TRACE.encode(), mtime=0)[:-12], ["--swf", "t"], "cut short"),
    (TRACE.encode() + b"4 30\n", ["--swf", "t"], "t:5: a job has 18 fields"),
    (SACCT.encode(), ["--sacct", "t"], "give --cpus or --conf"),
    (TRACE.encode(), ["--swf", "t", "--cpus", "1"], "needs more than"),
    (TRACE.encode(), ["--swf", "t", "--policy", "best"], "best"),
    (TRACE.encode(), ["--swf", "t", "--seed", "1"], "--faults"),
    (b"", [], "--swf"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_bad_input(site, content, options, complaint):
    (site.work / "t").write_bytes(content)
    result = site.attempt("bulkhead", "simulate", *options)
    assert result.returncode in (1, 2) and result.stdout == ""
    assert complaint in result.stderr


@pytest.mark.parametrize("first", [1, 101, 201])
def test_invariants_hold_under_faults(site, first):
    counts = json.loads(site.run("bulkhead", "simulate", "--faults", "--json", "--seed", first, "--seeds", 100,
                                 timeout=600))
    assert counts.pop("failures") == 0
    assert min(counts.values()) > 0, counts


@pytest.mark.parametrize("options, name, least", [
    (["--masters", "1", "--conf", MASTERS_CONF], "ended", 3000),
    (["--backlog", "1000"], "waiting", 1000),
])
def test_benchmarks_do_their_work(site, options, name, least):
    lines = site.run("bulkhead", "simulate", *options, timeout=600).splitlines()
    assert {line.split()[0]: float(line.split()[1]) for line in lines}[name] >= least
