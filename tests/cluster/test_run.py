"""`bulkhead run` and `bulkhead doctor`. What exhausts memory is in tests/guest."""

import json
import os
import signal
import sys

import pytest

from harness import wait_for


def report_of(site, script, *options, **how):
    result = site.attempt("bulkhead", "run", "--report", "report.json", *options, "--", "sh", "-c", script, **how)
    return result, json.loads(site.read("report.json"))


def test_streams_descriptors_and_status_pass_through(site):
    result = site.attempt("sh", "-c", "bulkhead run sh -c 'cat; echo third >&3; exit 7' 3>&2", stdin="piped\n")
    assert (result.stdout, result.stderr, result.returncode) == ("piped\n", "third\n", 7)


def test_the_terminal_passes_through(site):
    output = site.run("script", "-qec", "bulkhead run -- sh -c 'test -t 0 && echo has >/dev/tty'", "/dev/null")
    assert output.strip() == "has"


def test_a_signal_reaches_the_command(site):
    child = site.spawn("bulkhead", "run", "--", "sh", "-c", "trap 'exit 9' TERM; touch up; sleep 600 & wait")
    site.await_file("up")
    child.send_signal(signal.SIGTERM)
    assert child.wait() == 9
    assert not site.processes()


@pytest.mark.parametrize("user", [None, pytest.param("nobody", marks=pytest.mark.root)])
def test_leftovers_are_listed_and_gone(site, misbehave, user_namespaces, user):
    mark = f"/dev/shm/{site.directory.name}"
    result, report = report_of(site, f"{misbehave} leave-ipc 2 4; {misbehave} daemonize 600; echo >{mark}", user=user)
    assert (result.returncode, report["state"], report["cause"]) == (0, "COMPLETED", "exit")
    assert {found["kind"]: found["count"] for found in report["leftovers"]}.items() >= {
        "shm_segments": 2, "semaphore_sets": 1, "message_queues": 1, "posix_queues": 1, "shm_files": 1}.items()
    assert not site.processes() and not os.path.exists(mark)


def test_a_missing_command_and_a_bad_option_have_their_own_status(site):
    result, report = report_of(site, "exit 137")
    assert (result.returncode, report["state"], report["exit_code"]) == (137, "FAILED", 137)
    missing = site.attempt("bulkhead", "run", "--", "no-such-command")
    assert missing.returncode == 127 and "no-such-command: No such file" in missing.stderr
    for option in ("--mem=lots", "--partition=main"):
        refused = site.attempt("bulkhead", "run", option, "--", "touch", "ran")
        assert refused.returncode == 125 and option.split("=")[0] in refused.stderr
    assert not (site.work / "ran").exists()


def test_doctor_agrees_with_what_a_job_gets_and_has_a_remedy_for_the_rest(site):
    doctor = json.loads(site.run("bulkhead", "doctor", "--json"))
    _, report = report_of(site, "true", "-c1")
    for name in ("memory_limit", "guard", "process_limit", "cpu_set", "ipc_namespace", "private_shm"):
        assert doctor["guarantees"][name] == (name in report["guarantees"])
    assert set(doctor.get("remedies", {})) == {name for name, holds in doctor["guarantees"].items() if not holds}


def test_sstat_follows_a_running_step(cluster, misbehave):
    job = cluster.start(f"{misbehave} hog 20 600 &")
    wait_for(lambda: int(cluster.run("sstat", "-nP", "-j", f"{job}.batch", "--noconvert", "-o", "MaxRSS")) > 20 << 20,
             "the figure to rise")


def test_children_that_the_shell_has_given_it_are_not_the_commands(site):
    site.run("bash", "-c", "bulkhead run -- seq 3 > >(sort -rn >sorted; touch done)")
    site.await_file("done")
    assert site.read("sorted") == "3\n2\n1\n"


@pytest.mark.parametrize("place", ["$TMPDIR/a/b", "/dev/shm/a", "/dev/shm"])
def test_what_a_job_has_mounted_is_not_removed_with_its_files(site, namespaces, place):
    (site.work / "precious").write_text("data")
    tmp = site.run("bulkhead", "run", "sh", "-c", f"mkdir -p {place}; mount --bind $PWD {place}; echo $TMPDIR")
    assert site.read("precious") == "data" and not os.path.exists(tmp.strip())


def test_a_hangup_reaches_the_command_of_a_session_leader(site):
    leader = ("import os, pty, sys\n"
              "pid, terminal = pty.fork()\n"
              "if pid == 0: os.execvp('bulkhead', ['bulkhead', 'run', 'sh', '-c', 'echo up; exec sleep 600'])\n"
              "os.read(terminal, 9); os.close(terminal)\n"
              "print(os.waitstatus_to_exitcode(os.wait()[1]))")
    assert site.run(sys.executable, "-c", leader) == f"{128 + signal.SIGHUP}\n"


@pytest.mark.parametrize("kill", [os.kill, os.killpg])
@pytest.mark.parametrize("user", [None, pytest.param("nobody", marks=pytest.mark.root)])
def test_nothing_is_left_when_it_is_killed_outright(site, misbehave, kill, user):
    script = f"{misbehave} daemonize 600; touch $TMPDIR/file; echo $TMPDIR; exec sleep 600"
    child = site.spawn("bulkhead", "run", "--", "sh", "-c", script, user=user)
    tmp = child.stdout.readline().strip()
    kill(child.pid, signal.SIGKILL)
    wait_for(lambda: not site.processes(), "the command's processes to end")
    assert not os.path.exists(tmp)
