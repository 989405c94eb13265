"""Real Slurm with its cgroup plugins, job_container/tmpfs and Bulkhead's plugin."""

import json
from pathlib import Path

import incidents
import pytest

from guest import MB, PUBLIC, new_cluster, shell
from harness import is_alive, kill, wait_for
from test_node_health import LEAK


@pytest.fixture(scope="module")
def node():
    with new_cluster() as cluster:
        (cluster.directory / "job_container.conf").write_text("AutoBasePath=true\nBasePath=/scratch/tmpfs\n")
        with incidents.slurm(cluster, True, "JobContainerType=job_container/tmpfs\nPrologFlags=Contain"):
            yield cluster


def record(node, job):
    [only] = json.loads(node.run(PUBLIC / "bin/bulkhead", "report", "--json", job))["records"]
    return only


def test_under_slurm_thrashing_ends_and_is_explained(node):
    hot = incidents.data_file("hot", 64)
    job = incidents.submit(node, f"misbehave thrash 112 {hot} 8 120")
    seen = incidents.outcome(node, job)
    assert seen["state"] == "FAILED"
    assert "thrashing" in seen["told"] and "--mem=256M" in seen["told"]
    assert "AdminComment=bulkhead on guest: Out of memory" in node.run("scontrol", "show", "job", job)
    kept = record(node, job)
    assert (kept["cause"], kept["memory_limit_bytes"]) == ("job_limit", 128 * MB)
    assert {"guard", "ipc_namespace", "private_shm"} <= set(kept["guarantees"])


def test_only_the_step_that_ran_out_is_blamed(node):
    job = incidents.submit(node, "touch /tmp/own /dev/shm/own; srun --mem=64 misbehave hog 100 0;"
                                 "srun -O -n8 sh -c 'misbehave scribble /scratch; ls /tmp/own /dev/shm/own'",
                           "--mem=300")
    assert incidents.outcome(node, job)["state"] == "COMPLETED", node.output(job)
    assert "at the step's limit of 64 MB" in node.output(job)
    assert not Path("/tmp/own").exists() and not Path("/dev/shm/own").exists()
    steps = record(node, job)["steps"]
    assert {step["step"]: step["cause"] for step in steps} == {"0": "step_limit", "1": "", "batch": ""}


def test_under_slurm_dead_cgroups_do_not_pile_up(node, monkeypatch):
    monkeypatch.setattr(incidents, "SETTLE", 120)
    seen = incidents.dead_cgroups(node, settled=24)
    assert seen["state"] == "COMPLETED"
    assert seen["dead_cgroups"] < 25, "Slurm alone leaves over 50"


def test_lost_kernel_memory_drains_the_node_until_it_is_back(node):
    def health():
        return node.run(PUBLIC / "bin/bulkhead-health")

    shell("sysctl -q kernel.msgmnb=200000000")
    guilty = incidents.submit(node, LEAK, "--host-ipc", "--mem=200")
    assert incidents.outcome(node, guilty)["state"] == "COMPLETED"
    wait_for(lambda: "drained" in health(), "the node to drain")
    assert f"of kernel memory lost (kmalloc-cg-4k; job {guilty}," in node.run("sinfo", "-ho", "%E")
    assert json.loads(node.run(PUBLIC / "bin/bulkhead", "ledger", "--json"))["lost_bytes"] > 60 * MB
    shell("ipcrm -a")
    wait_for(lambda: "resumed" in health(), "the node to resume")


def test_a_step_goes_with_its_slurmstepd(node):
    job = incidents.submit(node, "echo $$ $PPID >pids.new; mv pids.new pids; exec sleep 600", "--no-requeue")
    node.await_file("pids")
    task, stepd = map(int, node.read("pids").split())
    kill(stepd)
    wait_for(lambda: not is_alive(task), "the task to be killed")
    node.run("scancel", job)
    wait_for(lambda: not list(Path("/run/bulkhead-spank").glob("job.*")), "the watcher to end")
    assert record(node, job)["cause"] == "step_lost"
    assert not list(Path("/sys/fs/cgroup").glob(f"system.slice/*/job_{job}"))
