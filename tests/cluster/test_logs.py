"""What the daemons' logs say, and the signals that rotate them."""

import contextlib
import os
import signal

import pytest

from harness import ONE_NODE, is_alive, wait_for
from web import Web


def await_line(site, name, *texts):
    path = site.state / f"{name}.log"

    def has_it():
        lines = path.read_text().splitlines() if path.exists() else []
        return any(all(text in line for text in texts) for line in lines)

    wait_for(has_it, f"{texts} in {path}")


@pytest.mark.parametrize("number", [signal.SIGUSR2, signal.SIGHUP])
def test_every_process_outlives_a_rotation_and_the_daemons_write_on(cluster, number):
    web = Web(cluster, under=["sh", "-c", 'exec "$@" 2>>web.log', "-"])
    job = cluster.submit("srun sh -c 'touch started; until [ -e go ]; do sleep 0.05; done'")
    cluster.await_file("started")
    logs = [cluster.state / "controller.log", cluster.state / "agent-n1.log", cluster.work / "web.log"]
    for log in logs:
        log.rename(f"{log}.1")
    ours = {pid: name for pid, name in cluster.processes().items() if name.startswith("bulkhead")}
    assert {"bulkhead-spawn", "bulkhead-keeper"} <= set(ours.values())
    for pid in ours:
        with contextlib.suppress(ProcessLookupError):  # a keeper's children may be brief
            os.kill(pid, number)
    wait_for(lambda: all(log.exists() for log in logs), "new logs")
    assert [log.stat().st_mode & 0o077 for log in logs] == [0, 0, 0]
    assert web.get("/slurm/v0.0.43/ping")
    assert {name for pid, name in ours.items() if is_alive(pid)} == set(ours.values())
    cluster.release()
    assert cluster.await_end(job) == "COMPLETED"
    await_line(cluster, "controller", f"job {job} ", "COMPLETED")
    if number == signal.SIGHUP:
        await_line(cluster, "controller", "is in force")
    else:
        assert "is in force" not in logs[0].read_text()


def test_the_controllers_log_tells_of_jobs_and_nodes(site):
    site.up(conf=ONE_NODE)
    failed = site.submit("exit 3", "-J", "a\x1b[2Jb")
    await_line(site, "controller", f"job {failed} ", "FAILED on n1", "exit 3:0", "name a?[2Jb")
    held = site.submit("true", "--hold")
    site.run("scancel", held)
    await_line(site, "controller", f"job {held} ", "CANCELLED", f"by user {os.geteuid()}")
    site.run("scontrol", "update", "NodeName=n1", "State=DRAIN", "Reason=fan")
    await_line(site, "controller", "node n1 set to DRAIN", "fan")
    site.kill_daemons("controller")
    site.up()
    site.run("scontrol", "update", "NodeName=n1", "State=RESUME")
    await_line(site, "controller", "node n1 returned to service")
    lost = site.start("true", "--requeue")
    site.run("scontrol", "update", "NodeName=n1", "State=DOWN", "Reason=smoke")
    await_line(site, "controller", "node n1 set to DOWN", "smoke")
    await_line(site, "controller", f"job {lost} ", "NODE_FAIL on n1")
    await_line(site, "controller", f"job {lost} was requeued")
    assert (site.state / "controller.log").read_text().count("set to DRAIN") == 1
