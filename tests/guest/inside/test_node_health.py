import json
import signal
import subprocess
from pathlib import Path

from guest import MB, PUBLIC, drop_caches, node_conf, shell
from harness import BLOCK, wait_for

# Messages in the host's IPC namespace are unreclaimable slab that outlives their sender.
LEAK = "perl -e '$q = msgget(0, 0600); msgsnd($q, pack(q(l! a4000), 1), 0) or die $! for 1..20000'"


def ledger(cluster):
    return json.loads(cluster.run("bulkhead", "ledger", "--json"))


def test_lost_kernel_memory_is_traced_to_its_job_and_drains_the_node(cluster):
    shell("sysctl -q kernel.msgmnb=200000000")
    long_runner = cluster.start("true", "-J", "long")
    cluster.complete("misbehave fill /scratch/cache 100; ls -R /usr/include >/dev/null", "-J", "before")
    guilty = cluster.submit(f"sleep 1; {LEAK}", "-J", "guilty", "--host-ipc", "--mem=200")
    beside = cluster.submit("true", "-J", "beside")
    assert {cluster.await_end(guilty), cluster.await_end(beside)} == {"COMPLETED"}

    wait_for(lambda: cluster.run("sinfo", "-ho", "%T") == "draining\n", "the node to drain")
    assert f"of kernel memory lost (kmalloc-cg-4k; job {guilty}," in cluster.run("sinfo", "-ho", "%E")
    seen = ledger(cluster)
    assert 70 * MB < seen["lost_bytes"] < 95 * MB
    assert seen["suspects"][0]["job"] == guilty
    assert seen["suspects"][0]["confidence"] != "certain", "it never ran alone"
    assert "kmalloc-cg-4k" in cluster.run("bulkhead", "ledger")

    cluster.release()
    cluster.await_end(long_runner)
    cluster.run("scontrol", "update", "NodeName=guest", "State=RESUME")
    everything = cluster.submit("true", "--mem=" + cluster.run("sinfo", "-ho", "%m").strip())
    cluster.await_reason(everything, "ReqNodeNotAvail")
    shell("ipcrm -a")
    assert cluster.await_end(everything) == "COMPLETED"
    wait_for(lambda: ledger(cluster)["lost_bytes"] == 0, "the ledger to see the memory back")


def test_an_unkillable_process_is_named_and_holds_only_its_own_resources(site):
    site.up(conf=node_conf("UnkillableStepTimeout=1\nKillWait=1"))
    shell("fsfreeze -f /scratch")
    try:
        stuck = site.submit("echo $$ >pid; exec touch /scratch/frozen", "-c8")
        site.await_file("pid")
        wait_for(lambda: "State:\tD" in Path(f"/proc/{site.read('pid').strip()}/status").read_text(), "the wait")
        site.run("scancel", stuck)
        assert site.await_end(stuck) == "CANCELLED"
        assert f"touch (pid {site.read('pid').strip()}) waits in percpu_rwsem_wait" in site.field(stuck, "Warnings")
        site.complete("true", "-c7")
        whole = site.submit("true", "-c8")
        site.await_reason(whole, "ReqNodeNotAvail")
    finally:
        shell("fsfreeze -u /scratch")
    assert site.await_end(whole) == "COMPLETED"


def test_the_node_works_on_while_the_file_system_of_its_programs_stalls(site):
    mount = site.directory / "programs"
    mount.mkdir()
    server = site.spawn("bindfs", "-f", PUBLIC / "bin", mount)
    wait_for((mount / "bulkhead").exists, "the mount")
    site.run(mount / "bulkhead", "up", "--state", site.state, "--conf", site.configure(node_conf()))
    running = site.start("true")
    server.send_signal(signal.SIGSTOP)
    try:
        drop_caches()
        assert site.complete("srun echo started meanwhile") == "started meanwhile\n"
        hog = site.submit("misbehave hog 200 0")
        site.run("scancel", running)
        assert (site.await_end(hog), site.await_end(running)) == ("OUT_OF_MEMORY", "CANCELLED")
    finally:
        server.send_signal(signal.SIGCONT)
        site.down()
        shell(f"umount -l {mount}")


def blocks_its_readers(pid):
    return subprocess.run(["timeout", "-sKILL", "1", "cat", f"/proc/{pid}/io"], capture_output=True).returncode != 0


def test_a_process_that_hangs_in_exec_does_not_stall_its_keeper(site):
    mount = site.directory / "files"
    mount.mkdir()
    server = site.spawn("bindfs", "-f", PUBLIC, mount)
    wait_for((mount / "misbehave").exists, "the mount")
    site.up(conf=node_conf("UnkillableStepTimeout=1\nKillWait=1"))
    (site.work / "task").write_text(f"""trap 'touch caught' USR1
        [ $SLURM_PROCID = 1 ] || (trap '' USR1; exec misbehave hang-exec {mount}/misbehave dead >said) &
        {BLOCK}""")
    job = site.submit("srun sh task", "-n2")
    site.await_file("said")
    wait_for(lambda: site.read("said"), "the mapping")
    server.send_signal(signal.SIGSTOP)
    try:
        (site.work / "dead").touch()
        [pid] = wait_for(lambda: site.read("said").split()[1:], "the child")
        wait_for(lambda: blocks_its_readers(pid), "exec() to hang")
        memory, read = site.run("sstat", "-nP", "-j", f"{job}.0", "-o", "MaxRSS,MaxDiskRead").strip().split("|")
        assert memory != "" and read == ""
        assert pid in site.run("scontrol", "listpids", f"{job}.0").split()
        site.run("scancel", "-sUSR1", job)
        site.await_file("caught")
        site.run("scancel", job)
        assert site.await_end(job) == "CANCELLED"
    finally:
        server.send_signal(signal.SIGCONT)
        site.down()
        shell(f"umount -l {mount}")
