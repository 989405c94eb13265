"""Waiting jobs are kept and listed packed, and each must show what is its own."""

import json
import random

import pytest

from harness import ONE_NODE

CONF = ONE_NODE.replace("Default=YES", "Default=YES State=DOWN") + "PartitionName=other Nodes=ALL State=DOWN\n"


def test_each_waiting_job_is_listed_as_it_was_submitted(site):
    site.up(conf=CONF)
    dice = random.Random(1)
    expected = []
    for _ in range(40):
        name, comment = dice.choice(["a", "b", "ab", "long " * 40 + "c"]), dice.choice(["x", "xy", "y"])
        partition, minutes = dice.choice(["main", "other"]), dice.randint(1, 59)
        cpus, megabytes, nice = dice.randint(1, 2), dice.randint(1, 99), dice.randint(0, 9)
        job = site.submit("true", "-J", name, f"--comment={comment}", "-p", partition, f"-t{minutes}", f"-c{cpus}",
                          f"--mem={megabytes}", f"--nice={nice}", *dice.choice([[], ["--hold"]]))
        expected.append([str(job), name, comment, partition, f"{minutes}:00", str(cpus), f"{megabytes}M", str(nice)])

    def listed(*options):
        return [line.split("|") for line in site.run("squeue", "-h", "-o", "%i|%j|%k|%P|%l|%C|%m|%y", *options).splitlines()]

    for change in ([], ["scontrol", "reconfigure"]):
        if change:
            site.run(*change)
        assert listed("-S", "i") == expected
        assert listed("-S", "-j,y") == sorted(sorted(expected, key=lambda row: row[7]), key=lambda row: row[1], reverse=True)
        assert listed("-S", "i", "-n", "ab") == [row for row in expected if row[1] == "ab"]
        assert listed("-S", "i", "-t", "all") == expected
        jobs = json.loads(site.run("squeue", "--json", "-S", "i"))["jobs"]
        assert [[job["name"], job["comment"]] for job in jobs] == [row[1:3] for row in expected]


def test_a_queue_of_many_pages_has_each_job_once(site, programs):
    if not (programs / "bulkhead-submit-many").exists():
        pytest.skip("the benchmarks' programs are not built")
    site.up(conf="SlurmdParameters=config_overrides\nNodeName=n1 CPUs=40 RealMemory=3000\n"
                 "PartitionName=main Nodes=n1 Default=YES State=DOWN\n")
    ids = site.run("bulkhead-submit-many", "--unlike", 6000, "--wrap", "true").split()
    rows = [line.split() for line in site.run("squeue", "-h", "-S", "i", "-o", "%i %j %C %y").splitlines()]
    assert [row[:2] for row in rows] == [[job, f"job{number}"] for number, job in enumerate(ids)]
    lines = site.run("sacct", "-nXP", "-o", "SubmitLine").splitlines()
    assert [(line.split()[9], line.split()[-1]) for line in lines] == [(row[2], f"--nice={row[3]}") for row in rows]


def test_submissions_over_one_connection_are_answered_in_order_and_survive_a_crash(cluster, programs):
    if not (programs / "bulkhead-submit-many").exists():
        pytest.skip("the benchmarks' programs are not built")
    count = 2500  # more than may be open at once
    ids = cluster.run("bulkhead-submit-many", count, "--hold", "--wrap", "true").split()
    assert ids == [str(number) for number in range(1, count + 1)]
    cluster.kill_daemons("controller")
    cluster.up()
    assert cluster.queue() == ids


def test_a_restart_lets_no_job_pass_one_that_is_planned_on_all_nodes(site):
    site.up(conf="SlurmdParameters=config_overrides\nNodeName=n[1-8] CPUs=1 RealMemory=100\n"
                 "PartitionName=main Nodes=ALL Default=YES\n")
    site.start("true", "-w", "n2", "-t60")
    site.submit("true", "-N8", "-t60")
    slow = site.submit("sleep 999", "-t5000")
    site.await_reason(slow, "Priority")
    site.kill_daemons("controller")
    site.up()
    site.complete("true", "-t1")
    assert site.field(slow, "State") == "PENDING"
