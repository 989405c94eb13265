"""`bulkhead up --conf`: what a slurm.conf describes takes effect."""

import pytest

from cgroups import job_cgroup_of, memory_limit_file
from harness import ONE_NODE

TWO_NODES = """
ClusterName=pair
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=100
Licenses=solver:1
GresTypes=widget
NodeName=n1 CPUs=4 RealMemory=1000
NodeName=n2 CPUs=4 RealMemory=2000 Gres=widget:1
PartitionName=main Nodes=n[1-2] Default=YES
PartitionName=second Nodes=n2 MaxTime=10
"""


@pytest.fixture
def pair(site):
    site.up(conf=TWO_NODES)
    return site


def test_sinfo_shows_the_nodes_and_partitions(pair):
    assert sorted(pair.run("sinfo", "-hN", "-o", "%N %P %c %m %G %l").splitlines()) == [
        "n1 main* 4 1000 (null) infinite",
        "n2 main* 4 2000 widget:1 infinite",
        "n2 second 4 2000 widget:1 10:00",
    ]


@pytest.mark.parametrize("option", ["--partition=second", "--gres=widget", "--mem=1500", "-wn2"])
def test_a_job_goes_to_the_only_node_that_suits_it(pair, option):
    assert pair.complete("echo $SLURMD_NODENAME", option) == "n2\n"


@pytest.mark.parametrize("option, reason", [
    ("--licenses=solver", "Licenses"),
    ("--gres=widget", "Resources"),
    ("--mem=1500", "Resources"),
])
def test_a_job_waits_for_what_another_holds(pair, option, reason):
    pair.start("true", option)
    second = pair.submit("true", option)
    pair.await_reason(second, reason)
    pair.release()
    assert pair.await_end(second) == "COMPLETED"


def test_a_job_of_two_nodes_runs_its_script_once_and_its_step_on_both(pair):
    job = pair.submit("echo $SLURM_JOB_NODELIST; srun printenv SLURMD_NODENAME | sort", "-N2")
    assert pair.await_end(job) == "COMPLETED"
    assert pair.output(job) == "n[1-2]\nn1\nn2\n"
    assert pair.field(job, "NNodes") == "2"


def test_srun_spans_two_nodes(pair):
    result = pair.attempt("srun", "-N2", "--ntasks-per-node=2", "-l", "sh", "-c",
                          "echo $SLURMD_NODENAME $(cat); exit $SLURM_PROCID", stdin="hello\n")
    assert sorted(result.stdout.splitlines()) == [
        "0: n1 hello", "1: n1 hello", "2: n2 hello", "3: n2 hello"]
    assert result.returncode == 3


def test_cancelling_a_job_ends_it_on_both_nodes(pair):
    job = pair.submit("srun sh -c 'touch $SLURMD_NODENAME; exec sleep 600'", "-N2")
    pair.await_file("n1")
    pair.await_file("n2")
    pair.run("scancel", job)
    assert pair.await_end(job) == "CANCELLED"
    assert "sleep" not in pair.processes().values()


def test_a_site_can_choose_not_to_constrain_memory(memory_cgroup, site):
    (site.directory / "cgroup.conf").write_text("ConstrainRAMSpace=no\n")
    site.up(conf=ONE_NODE)
    job = site.start("echo $$", "--mem=50")
    limit = memory_limit_file(job_cgroup_of(int(site.output(job)), "memory")).read_text().strip()
    assert limit == "max" or int(limit) > 100 << 20


def test_a_faulty_file_is_refused_with_its_line(site):
    conf = site.configure("ClusterName=test\nNodeName=n1 CPUs=many\n")
    assert f"{conf}:2" in site.refusal("bulkhead", "up", "--conf", conf)
    assert not site.state.exists()


@pytest.mark.parametrize("text", ["", "\ufeff\r\n", "# NodeName=n1\n"])
def test_check_refuses_a_file_that_sets_nothing(site, text):
    (site.directory / "cgroup.conf").write_text("ConstrainCores=yes\n")
    (site.directory / "slurm.conf").write_text(text)
    assert "is empty" in site.refusal("bulkhead", "check", site.directory / "slurm.conf")


def test_relative_programs_lie_beside_the_configuration(site):
    folder = site.directory / "etc [1]"
    (folder / "prolog.d").mkdir(parents=True)
    keys = ["Epilog", "TaskProlog", "TaskEpilog", "SrunProlog", "SrunEpilog", "HealthCheckProgram", "MailProg"]
    for name in (*keys, "prolog.d/a", "prolog.d/b"):
        (folder / name).write_text(f"#!/bin/sh\ntouch {site.work}/ran-${{0##*/}}\n")
        (folder / name).chmod(0o755)
    lines = [ONE_NODE, "Prolog=prolog.d/*", "HealthCheckInterval=600", *(f"{key}={key}" for key in keys)]
    (folder / "slurm.conf").write_text("\n".join(lines))
    site.up("--conf", folder / "slurm.conf")
    site.complete("srun true", "--mail-type=END")
    for name in (*keys, "a", "b"):
        site.await_file(f"ran-{name}")
