"""`bulkhead import`, on files in the shapes that Slurm 22.05 writes."""

import gzip
import time

import pytest

from harness import ONE_NODE

ACCOUNTS = """Cluster - 'old':Fairshare=1:QOS='normal'
Parent - 'root'
User - 'root':DefaultAccount='root':AdminLevel='Administrator':Fairshare=1
Account - 'physics':Description='physics':Organization='physics':Fairshare=40
Parent - 'physics'
User - 'nobody':DefaultAccount='physics':Fairshare=1:MaxJobs=7:QOS='+high'
"""
FIELDS = "JobID,JobIDRaw,JobName,User,Account,State,ExitCode,Submit,Start,End,Timelimit,NodeList,NCPUS,MaxRSS"
HEADER = FIELDS.replace(",", "|") + "\n"
ENDED = """\
700001|700001|a|b|nobody|physics|FAILED|3:0|{0}|{1}|{2}|00:05:00|old[1-2]|3|
700001.batch|700001.batch|batch||physics|FAILED|3:0|{1}|{1}|{2}||old1|2|1234K
700001.0|700001.0|sh||physics|FAILED|3:0|{1}|{1}|{2}||old[1-2]|3|
700002_1|700005|wrap|departed|physics|COMPLETED|0:0|{0}|{1}|{2}|UNLIMITED|old1|1|
700002_[2-9]|700002|wrap|departed|physics|CANCELLED by 0|0:0|{0}|None|{2}|UNLIMITED|None assigned|1|
700004|700004|wrap|root|root|REQUEUED|0:0|{0}|{0}|{1}|1-00:00:00|old1|1|
700004|700004|wrap|root|root|OUT_OF_MEMORY|0:125|{1}|{1}|{2}|1-00:00:00|old2|1|
""".format(*(f"2024-03-01T14:0{minute}:00" for minute in range(3)))
RUNNING = "700009|700009|wrap|root|root|RUNNING|0:0|2024-03-01T14:00:00|2024-03-01T14:00:00|Unknown|UNLIMITED|old1|1|\n"


def bring(site, jobs, accounts=ACCOUNTS, conf=ONE_NODE):
    (site.work / "site.cfg").write_text(accounts)
    (site.work / "jobs.txt").write_bytes(jobs if isinstance(jobs, bytes) else jobs.encode())
    return site.attempt("bulkhead", "import", "--conf", site.configure(conf), "--accounts", "site.cfg",
                        "--jobs", "jobs.txt")


def history(site):
    return sorted(site.run("sacct", "-aDnP", "-S", "2024-01-01", "-E", "2025-01-01", "-o", FIELDS).splitlines())


def test_sacct_shows_what_slurms_did_and_job_numbers_go_on(site):
    first = bring(site, HEADER + ENDED + RUNNING)
    assert "Jobs: 5 added, with 2 steps" in first.stdout, first.stderr
    assert "1 jobs that Slurm had not finished" in first.stdout and "qos': high." in first.stdout
    again = bring(site, gzip.compress((HEADER + ENDED).encode()))
    assert "Accounts: nothing new.\nJobs: 0 added" in again.stdout, again.stderr
    site.up(conf=ONE_NODE)
    assert history(site) == sorted(ENDED.splitlines())
    assert site.run("sacctmgr", "-nP", "show", "assoc", "user=nobody", "format=account,maxjobs,qos") == \
        "physics|7|high,normal\n"
    assert site.submit("true") == "700010"
    assert bring(site, HEADER + ENDED).returncode == 1, "the controller has the store"
    site.await_end("700010")
    site.down()

    finished = RUNNING.replace("RUNNING", "COMPLETED").replace("Unknown", "2024-03-02T14:00:00")
    clash = bring(site, HEADER + finished + finished.replace("700009", "700010"))
    assert "jobs.txt:3: this cluster has a job 700010 of its own" in clash.stderr
    assert "Jobs: 1 added" in bring(site, HEADER + ENDED + finished).stdout


@pytest.mark.parametrize("half_life, used", [("0", 120), ("1:00:00", 22)])
def test_what_slurms_jobs_used_counts_against_limits_once(site, half_life, used):
    """Two CPUs for the third hour before now: 120 CPU-minutes, or 21.6 after their decay."""
    start = int(time.time()) - 3 * 3600
    job = f"1|1|a|root|root|COMPLETED|0:0|{start}|{start}|{start + 3600}|UNLIMITED|old1|2|\n"
    accounts = ACCOUNTS.replace("'Administrator'", "'Administrator':GrpTRESMins=cpu=100")
    conf = ONE_NODE + f"AccountingStorageEnforce=limits\nPriorityDecayHalfLife={half_life}\n"
    for _ in range(2):
        assert bring(site, HEADER + job, accounts, conf).returncode == 0
    site.up(conf=conf)
    raw = site.run("sshare", "-nP", "-U", "-o", "RawUsage")
    assert int(raw) / 60 == pytest.approx(used, rel=0.1)
    job = site.submit("true")
    if used > 100:
        site.await_reason(job, "AssocGrpCPUMinutesLimit")
    else:
        assert site.await_end(job) == "COMPLETED"


@pytest.mark.parametrize("jobs, accounts, complaint", [
    (HEADER + ENDED + RUNNING.replace("RUNNING", "ASLEEP"), ACCOUNTS, "jobs.txt:9: State must be a state"),
    (HEADER + ENDED + RUNNING[:40], ACCOUNTS, "jobs.txt:9: the header has 14 fields"),
    (HEADER + ENDED.split("\n", 1)[1], ACCOUNTS, "jobs.txt:2: step '700001.batch' does not follow"),
    (ENDED, ACCOUNTS, "jobs.txt:1: the header has no field JobID; make the file with: sacct"),
    (HEADER + ENDED, ACCOUNTS + "User - 'x':MaxJobs=many\n", "site.cfg:7: "),
    (HEADER + ENDED + RUNNING.replace("700009", "67108864"), ACCOUNTS,
     "jobs.txt:9: JobIDRaw must be a number from 1 to 67108863"),
], ids=["state", "cut short", "lone step", "no header", "accounts", "huge number"])
def test_bad_input_is_named_and_changes_nothing(site, jobs, accounts, complaint):
    result = bring(site, jobs, accounts)
    assert result.returncode == 1 and complaint in result.stderr
    mended = bring(site, HEADER + ENDED).stdout
    assert "Jobs: 5 added" in mended and "nothing new" not in mended


def test_the_configuration_is_the_controllers_and_is_not_remembered(site):
    assert bring(site, HEADER + ENDED).returncode == 0
    conf = site.configure(ONE_NODE + "\nFirstJobId=800000\n")
    assert "The next job will be 800000" in site.run("env", f"SLURM_CONF={conf}", "bulkhead", "import",
                                                     "--jobs", "jobs.txt")
    assert "The next job will be 700006" in site.run("bulkhead", "import", "--jobs", "jobs.txt")
