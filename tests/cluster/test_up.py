"""`bulkhead up` and `down` with no configuration."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from cgroups import job_cgroup_of, memory_limit_file
from harness import BLOCK, is_alive, wait_for


def node_figure(cluster, letter):
    return cluster.run("sinfo", "-h", "-o", f"%{letter}").strip()


def test_an_ordinary_user_needs_no_configuration(site):
    site.give_up_root()
    site.up()
    assert node_figure(site, "T") == "idle"
    assert site.complete("id -u") == site.run("id", "-u")


def test_the_node_has_only_the_cpus_that_up_may_use(site):
    cpu = max(os.sched_getaffinity(0))
    site.run("taskset", "-c", cpu, "bulkhead", "up")
    assert node_figure(site, "c") == "1"
    assert site.complete("grep Cpus_allowed_list /proc/self/status").split()[1] == str(cpu)


def test_the_node_has_only_the_memory_of_the_cgroup_that_up_is_in(memory_cgroup, site):
    memory_limit_file(memory_cgroup).write_text(str(1 << 30))
    site.run("sh", "-ec", f"echo $$ >{memory_cgroup}/cgroup.procs; exec bulkhead up")
    assert node_figure(site, "m") == "1024"


def test_a_job_without_mem_reserves_none(site):
    site.up()
    job = site.start("true")
    assert " AllocMem=0 " in site.run("scontrol", "show", "node")
    assert "mem=" not in site.field(job, "AllocTRES")


def test_a_job_without_mem_is_bounded_by_the_cap_on_all_jobs(memory_cgroup, site):
    site.up()
    job = site.start("echo $$")
    cgroup = job_cgroup_of(int(site.output(job)), "memory")
    node = int(node_figure(site, "m")) << 20
    assert int(memory_limit_file(cgroup.parent).read_text()) < node
    assert int(memory_limit_file(cgroup).read_text()) < node


def test_a_job_sees_the_gpus_without_asking(namespaces, site):
    site.use_private_mounts("mkdir dev; mount -t tmpfs none dev; mkdir dev/shm;"
                            "cp -a /dev/null /dev/zero /dev/urandom dev;"
                            "touch dev/nvidia0 dev/nvidia1; mount --bind dev /dev")
    site.up()
    assert node_figure(site, "G") == "gpu:2"
    show = "echo ${CUDA_VISIBLE_DEVICES-all}"
    assert site.complete(show) == "all\n"
    assert site.complete(show, "--gres=gpu:1") == "0\n"


def test_up_again_changes_nothing(site):
    site.up()
    job = site.start("true")
    controller = site.daemon_pid("controller")
    assert "already up" in site.up()
    assert site.daemon_pid("controller") == controller
    assert site.queue("-t", "RUNNING") == [job]


def test_nothing_listens_on_tcp(site):
    site.up()
    tables = "".join(path.read_text() for path in Path("/proc/net").glob("tcp*"))
    tcp = {f"socket:[{line.split()[9]}]" for line in tables.splitlines()}
    held = {os.path.basename(os.path.realpath(fd))
            for pid in site.processes() for fd in Path(f"/proc/{pid}/fd").iterdir()}
    assert any(name.startswith("socket:") for name in held)
    assert not held & tcp


def test_down_cancels_jobs_and_leaves_no_process_or_directory(site, misbehave):
    site.up()
    job = site.start(f"{misbehave} daemonize 600; touch $TMPDIR/file; echo $TMPDIR")
    assert {"stray-daemon", "bulkhead-keeper"} <= set(site.processes().values())
    site.down()
    wait_for(lambda: not site.processes(), "the processes to end")
    assert not Path(site.output(job).split()[0]).exists()
    assert "no cluster is up" in site.refusal("squeue")
    site.up()
    assert site.await_end(job) == "CANCELLED"


def test_down_leaves_no_cgroup(memory_cgroup, site):
    site.up()
    job = site.start("echo $$")
    pid = int(site.output(job))
    trees = [job_cgroup_of(pid, controller).parent.parent for controller in ("memory", "pids")]
    site.down()
    assert [tree for tree in trees if tree.exists()] == []


def test_down_can_keep_jobs_running(site):
    site.up()
    job = site.start("echo $$")
    site.down("--keep-jobs")
    assert is_alive(int(site.output(job)))
    site.up()
    site.release()
    assert site.await_end(job) == "COMPLETED"


@pytest.mark.parametrize("status", [0, 7])
def test_up_with_a_command_returns_its_status_and_removes_the_cluster(site, status):
    script = f"""sbatch -Q --wrap 'echo $$ >pid; mv pid started; {BLOCK}'
                 until [ -e started ]; do sleep 0.05; done
                 echo $BULKHEAD_STATE; exit {status}"""
    result = site.attempt("bulkhead", "up", "--", "sh", "-c", script)
    assert result.returncode == status, result.stderr
    assert not Path(result.stdout.strip()).exists()
    assert not is_alive(int(site.read("started")))


@pytest.mark.parametrize("name", ["bulkhead-client", "bulkhead-keeper"])
def test_the_programs_that_every_job_starts_or_forks_load_only_libc(programs, name):
    needed = subprocess.run(["ldd", programs / name], capture_output=True, text=True).stdout
    if "libasan" in needed:
        pytest.skip("a build with sanitizers links every library dynamically")
    assert re.findall(r"(\S+) =>", needed) == ["libc.so.6"]
