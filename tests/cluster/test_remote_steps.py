"""Steps, viewers, files and meters across hosts: from a login host or a job, to the nodes n1 and n2."""

import os
import random
import re
import signal
import threading

import pytest

from harness import BLOCK, PATIENCE, is_alive, kill, read_process_file, wait_for
from hosts import network
from test_pty import Terminal

pytestmark = pytest.mark.root
# More than all windows and pipes hold.
DATA = random.Random(1).randbytes(6 << 20)
SLEEPER = ["sh", "-c", "echo $$; exec sleep 1000"]


@pytest.fixture
def hosts(network):
    return network.start(logins=["login"]), network["n1"], network["n2"]


def processes_named(host, name):
    return [pid for pid, each in host.processes().items() if each == name]


def await_no_tunnels(hosts):
    wait_for(lambda: not any(processes_named(host, name) for host in hosts
                             for name in ("bulkhead-relay", "bulkhead-carry")), "the tunnels to close")


def test_tasks_are_laid_out_labelled_and_fed(hosts):
    login, n1, _ = hosts
    report = ["sh", "-c", "echo $(hostname) $SLURM_LOCALID $SLURM_LAUNCH_NODE_IPADDR $(cat) > /dev/stdout"]
    lines = login.run("srun", "-l", "-N2", "--ntasks-per-node=2", "-mcyclic", *report, stdin="in", user="nobody").splitlines()
    assert sorted(lines) == [f"{task}: n{task % 2 + 1} {task // 2} {login.address} in" for task in range(4)]
    assert login.run("srun", "-l", "-N2", "--input=1", "cat", stdin="one\n") == "1: one\n"

    failed = login.attempt("srun", "-N2", "sh", "-c", "echo oops $SLURM_PROCID >&2; exit $((SLURM_PROCID * 7))")
    assert failed.returncode == 7 and "oops 1\n" in failed.stderr
    assert "n2: task 1: Exited with exit code 7" in failed.stderr

    job = login.submit("srun -l sh -c 'echo $(hostname) $SLURM_LAUNCH_NODE_IPADDR' | sort; srun -r1 -N1 -n1 hostname", "-N2")
    assert login.await_end(job) == "COMPLETED"
    assert login.output(job) == f"0: n1 {n1.address}\n1: n2 {n1.address}\nn2\n"
    assert login.network["head"].run("srun", "-wn2", "hostname") == "n2\n"
    assert login.run("sh", "-c", "srun yes 2>/dev/null | head -1") == "y\n"
    await_no_tunnels(hosts)


def test_streams_resume_whole_after_each_kind_of_outage(hosts):
    login, n1, _ = hosts
    srun = login.spawn("srun", "-wn1", "cat", text=False)

    def feed():
        srun.stdin.write(DATA * 2)
        srun.stdin.close()

    def restart(*some):
        for host in some:
            host.stop("agent")
        for host in some:
            host.start_agent()

    def break_connection():
        login.cut()
        wait_for(lambda: not login.run("ss", "-Ht", "state", "established", "dport = :6818"), "the agent to notice")
        login.mend()

    threading.Thread(target=feed, daemon=True).start()
    received = b""
    for outage in (lambda: restart(n1), lambda: restart(login), lambda: restart(login, n1), break_connection):
        received += srun.stdout.read(1 << 20)
        outage()
        received += srun.stdout.read(3 << 19)
    received += srun.stdout.read()
    assert (srun.wait(PATIENCE), srun.stderr.read()) == (0, b"")
    assert received == DATA * 2


def test_the_last_output_and_the_status_wait_for_an_agent(hosts):
    login, n1, _ = hosts
    srun = login.spawn("srun", "-wn1", "sh", "-c", f"echo $$; {BLOCK}; seq 50000; exit 3")
    task = int(srun.stdout.readline())
    srun.send_signal(signal.SIGSTOP)
    n1.stop("agent")
    login.release()
    wait_for(lambda: not is_alive(task), "the task to end")
    n1.start_agent()
    login.await_empty_queue()
    srun.send_signal(signal.SIGCONT)
    assert srun.stdout.read().split() == [str(number + 1) for number in range(50000)]
    assert srun.wait(PATIENCE) == 3


def test_a_stalled_reader_stops_the_task_and_nothing_else(hosts):
    login, _, _ = hosts
    srun = login.spawn("srun", "-wn1", "sh", "-c", "echo $$ >&2; exec cat /dev/zero")
    task = int(srun.stderr.readline())

    def written():
        return int(read_process_file(task, "io").split("wchar:")[1].split()[0])

    wait_for(lambda: written() >= 1 << 20, "the window to fill")
    assert login.run("sh", "-c", "srun -wn1 head -c 20000000 /dev/zero | wc -c") == "20000000\n"
    assert written() < 4 << 20
    srun.terminate()
    assert srun.wait(PATIENCE) != 0
    await_no_tunnels(hosts)


def test_a_stalled_reader_of_local_tasks_cannot_keep_srun_from_ending(cluster):
    srun = cluster.spawn("srun", "-n2", "sh", "-c", "echo started >&2; exec yes")
    srun.stderr.readline()
    srun.stdout.read(1 << 20)
    srun.terminate()
    assert srun.wait(PATIENCE) != 0


def test_a_suspended_job_keeps_its_step_through_an_outage(hosts):
    login, n1, _ = hosts
    job = login.submit(f"srun -r1 -N1 -n1 sh -c 'touch started; {BLOCK}; echo done'", "-N2", "-o", "out")
    login.await_file("started")
    login.run("scontrol", "suspend", job)
    [carrier] = processes_named(n1, "bulkhead-carry")
    wait_for(lambda: "State:\tT" in read_process_file(carrier, "status"), "the carrier to be stopped")
    n1.stop("agent")
    n1.start_agent()
    login.release()
    login.run("scontrol", "resume", job)
    assert (login.await_end(job), login.read("out")) == ("COMPLETED", "done\n")


def test_signals_reach_every_node(hosts):
    login, _, _ = hosts
    srun = login.spawn("srun", "-N2", "-X", "sh", "-c",
                      "trap 'echo usr1' USR1; trap 'echo int' INT; echo $SLURM_JOB_ID; while :; do sleep 0.05; done 2>/dev/null")

    def said():
        [line] = {srun.stdout.readline().strip(), srun.stdout.readline().strip()}
        return line

    job = said()
    srun.send_signal(signal.SIGUSR1)
    assert said() == "usr1"
    os.killpg(srun.pid, signal.SIGINT)  # as a terminal does
    assert said() == "int"
    login.run("scancel", job)
    errors = srun.communicate(timeout=PATIENCE)[1]
    assert srun.returncode != 0 and "ON n1 CANCELLED" in errors and "ON n2 CANCELLED" in errors


def test_a_terminal_is_resized_and_outlasts_an_agent(hosts):
    login, _, n2 = hosts
    terminal = Terminal(login, "nsenter", "-n", "-u", "-m", "-t", str(login.holder.pid), "srun", "-wn2", "--pty", "bash", "--norc")
    try:
        terminal.expect("ready>")
        terminal.type("echo $(hostname) $(stty size)\r")
        terminal.expect("n2 30 100")
        n2.stop("agent")
        terminal.resize(41, 77)
        terminal.type("until [ \"$(stty size)\" = '41 77' ]; do sleep 0.05; done; echo $((6 * 7))x; exit 5\r")
        n2.start_agent()
        terminal.expect("42x")
        assert terminal.process.wait(PATIENCE) == 5
        assert terminal.modes() == terminal.ordinary
    finally:
        terminal.close()


def test_sattach_and_sstat_reach_a_step_for_its_owner_alone(hosts):
    login, n1, _ = hosts
    srun = n1.spawn("srun", "-N2", "sh", "-c", "echo $SLURM_JOB_ID; read word; echo $(hostname) $word; exit 4",
                    user="nobody")
    [job] = {srun.stdout.readline().strip(), srun.stdout.readline().strip()}
    (login.work / "data").write_text("data")
    for command in ("sattach", "sstat"):
        assert "denied" in login.refusal(command, f"{job}.0", user="daemon")
    assert "Invalid user id" in login.refusal("sbcast", "-j", job, "data", "copy", user="daemon")
    assert not (login.work / "copy").exists()
    meter = ["sstat", "-nP", "--noconvert", "-o", "JobID,NTasks,MaxRSS", f"{job}.0"]
    wait_for(lambda: re.fullmatch(rf"{job}\.0\|2\|[1-9]\d*\n", login.run(*meter, user="nobody")), "a reading")

    sattach = login.spawn("sattach", "-l", f"{job}.0", user="nobody")
    assert {sattach.stdout.readline(), sattach.stdout.readline()} == {f"0: {job}\n", f"1: {job}\n"}
    sattach.stdin.write("typed\n")
    sattach.stdin.flush()
    assert sorted(sattach.stdout.readlines()) == ["0: n1 typed\n", "1: n2 typed\n"]
    assert (sattach.wait(PATIENCE), srun.wait(PATIENCE)) == (4, 4)
    await_no_tunnels(hosts)


def test_files_reach_nodes_that_cannot_see_them(hosts):
    login, n1, n2 = hosts
    login.run("sh", "-c", "cat > /run/data; chmod 751 /run/data; touch -d @1000000000 /run/data; cp /bin/echo /run/echo",
             stdin=DATA, text=False)
    job = login.start("true", "-N2")
    login.run("sbcast", "-p", "-j", job, "/run/data", "/run/copy")
    for node in (n1, n2):
        assert node.run("stat", "-c", "%a %Y", "/run/copy") == "751 1000000000\n"
        assert node.run("cat", "/run/copy", text=False) == DATA
    n1.run("rm", "/run/copy")
    assert login.refusal("sbcast", "-j", job, "/run/data", "/run/copy") == (
        "sbcast: error: n2: cannot write /run/copy: File exists\n")
    assert n1.run("cat", "/run/copy", text=False) == DATA
    assert login.run("srun", "-N2", "--bcast", "/run/echo", "copied") == "copied\ncopied\n"


@pytest.mark.parametrize("with_carrier", [False, True])
def test_the_tasks_end_when_srun_is_killed(hosts, with_carrier):
    login, _, _ = hosts
    job = login.start("true", "-N2")
    srun = login.spawn("srun", f"--jobid={job}", *SLEEPER)
    tasks = [int(srun.stdout.readline()), int(srun.stdout.readline())]
    for pid in (processes_named(login, "bulkhead-carry") if with_carrier else []) + [srun.pid]:
        kill(pid)
    wait_for(lambda: not any(map(is_alive, tasks)), "the tasks to end")
    wait_for(lambda: login.records("State", "-j", f"{job}.0")[-1][0].startswith("CANCELLED"), "the step's record")
    assert login.queue() == [job]
    await_no_tunnels(hosts)


def start_impatient_step(host, *options):
    """Returns srun and its task. A stall of the machine may use up the patience too early."""
    def start():
        srun = host.spawn("srun", *options, *SLEEPER, env={"BULKHEAD_RECONNECT_SECONDS": "3"})
        line = srun.stdout.readline()
        return line and (srun, int(line))

    return wait_for(start, "a step to start")


def test_both_ends_give_up_when_sruns_host_is_cut_off_for_good(hosts):
    login, _, n2 = hosts
    srun, task = start_impatient_step(login, "-wn1")
    login.cut()
    wait_for(lambda: not is_alive(task), "the task to be killed")
    n2.await_empty_queue()
    errors = srun.communicate(timeout=PATIENCE)[1]
    assert srun.returncode == 1 and "lost node n1" in errors
    await_no_tunnels(hosts)


def test_srun_names_a_node_that_restarts_and_ends_the_rest(hosts):
    login, _, n2 = hosts
    srun = login.spawn("srun", "-N2", *SLEEPER)
    tasks = [int(srun.stdout.readline()), int(srun.stdout.readline())]
    n2.stop("agent")
    for pid in processes_named(n2, "bulkhead-relay") + processes_named(n2, "bulkhead-keeper"):
        kill(pid)
    n2.start_agent()
    errors = srun.communicate(timeout=PATIENCE)[1]
    assert srun.returncode != 0 and "lost node n2: it has restarted" in errors and "Node failure on n2" in errors
    wait_for(lambda: not any(map(is_alive, tasks)), "the tasks to end")


def test_srun_does_not_wait_out_a_node_that_is_taken_down(hosts):
    login, n1, _ = hosts
    srun = login.spawn("srun", "-wn1", *SLEEPER, env={"BULKHEAD_RECONNECT_SECONDS": "80000"})
    srun.stdout.readline()
    n1.stop("agent")
    login.run("scontrol", "update", "NodeName=n1", "State=DOWN", "Reason=dead")
    errors = srun.communicate(timeout=PATIENCE)[1]
    assert srun.returncode == 1 and "lost node n1: no contact for" in errors and "Node failure on n1" in errors


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_a_launch_that_waits_for_a_node(hosts, how):
    login, n1, _ = hosts
    job = login.start("true", "-wn1")
    n1.daemons["agent"].send_signal(signal.SIGSTOP)
    srun = login.spawn("srun", f"--jobid={job}", "true", env={"BULKHEAD_RETRY_SECONDS": "80000"})
    wait_for(lambda: processes_named(login, "bulkhead-carry"), "the launch to begin")
    srun.send_signal(how)
    errors = srun.communicate(timeout=PATIENCE)[1]
    assert srun.returncode == 1 and "failed on node n1: Interrupted" in errors


def test_a_relay_has_nothing_of_root(hosts):
    login, _, n2 = hosts
    srun = login.spawn("srun", "-wn2", "sh", "-c", "echo up; cat", user="nobody")
    assert srun.stdout.readline() == "up\n"
    [relay] = processes_named(n2, "bulkhead-relay")
    status = {line.split()[0]: line.split()[1:] for line in read_process_file(relay, "status").splitlines()}
    assert "0" not in status["Uid:"] + status["Gid:"] + status["Groups:"] and int(status["CapPrm:"][0], 16) == 0
    n2.refusal("cat", f"/proc/{relay}/environ", user="nobody")
    srun.communicate("")
    wait_for(lambda: not list(n2.state.glob("**/65534-*")), "the relay's socket to go")
