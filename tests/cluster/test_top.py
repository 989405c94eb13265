"""bulkhead top, and the timeline in bulkhead report, on terminals and in pipes."""

import json
import re
import signal
import subprocess

import pytest

from harness import BLOCK, ONE_NODE, wait_for
from screens import open_screen

TOP = ("bulkhead", "top", "--interval", "0.2")
RUDE_NAME = "日本\x1b]0;x\x07\x1b[2J\u009b\udcff"


def test_a_pipe_gets_one_plain_snapshot(site):
    assert "no cluster is up" in site.refusal("bulkhead", "top")
    site.up(conf=ONE_NODE)
    job = site.start("true", "-J", RUDE_NAME, "-c2")
    site.submit("true", "--hold", "--array=1-500")
    for _ in range(3):
        site.submit("true", "--hold")
    site.run("scontrol", "update", "NodeName=n1", "State=DRAIN", "Reason=loud\x1b[31m fan")
    snapshot = site.run("bulkhead", "top")
    assert re.fullmatch(r"[ -~\n]*", snapshot)
    assert "2 of 8 allocated\n" in snapshot
    assert "1 running, 503 waiting: 503 JobHeldUser\n" in snapshot
    assert re.search(r"^ n1 +draining +2/8 .* loud\?\[31m fan$", snapshot, re.M)
    narrow = site.run("bulkhead", "top", env={"COLUMNS": "50"})
    assert max(map(len, narrow.splitlines())) == 50
    assert re.search(rf"^ {job} .* 日本\?\]0;x\?\?\[2J\?\? +n1 ",
                     site.run("bulkhead", "top", env={"LC_ALL": "C.UTF-8"}, text=False).decode(), re.M)
    for option in "--interval=0", "--interval=nan", "--sort=size":
        assert option.partition("=")[0] in site.refusal("bulkhead", "top", option)


def test_it_follows_the_cluster_and_opens_a_job(cluster, open_screen):
    screen = open_screen(*TOP, columns=140)  # so that no figure, however wide, cuts the name
    screen.expect("0 running, 0 waiting")
    job = cluster.start("true", "-J", RUDE_NAME, "--time=600")
    held = cluster.submit("true", "--hold")
    screen.expect("1 running, 1 waiting")
    screen.expect(rf"^ {job} .* 日本\?\]0;x\?\?\[2J\?\? +n1 +(0|\d+ [kM]B) .* \d+%")
    assert screen.cells.title == ""
    screen.type("\r")
    screen.expect(f"^Job {job} has been running on n1")
    screen.expect("memory limit|limit 100 MB")
    screen.type("q\t\r")
    screen.expect(rf"^Job {held} \(wrap\): PENDING")
    screen.type("q\x1b[D")
    screen.resize(5, 30)
    screen.expect(rf"\A.*\n. Running .*\n JOB .*\n {job} .*\nq quit.*\Z")
    screen.resize(1, 1)
    screen.expect(r"\Ab\Z")
    screen.resize(24, 100)
    screen.expect(r"^ n1 +mixed")

    cluster.down("--keep-jobs")
    screen.expect(r"No answer, trying again(.|\n)*1 running, 1 waiting")
    cluster.up()
    cluster.run("scancel", held)
    screen.expect(r"\Abulkhead top  test  [\d:]+\n(.|\n)*1 running, 0 waiting")
    screen.type("q")
    assert screen.finish() == 0 and screen.is_restored()


@pytest.mark.root
def test_own_jobs_only(cluster, open_screen):
    cluster.submit("true", "--hold")
    cluster.submit("true", "--hold", user="nobody")
    assert " 1 waiting" in cluster.run("bulkhead", "top", "--me")
    screen = open_screen(*TOP)
    screen.expect("JobHeldUser +nobody")
    screen.type("u")
    screen.until(lambda: " 1 waiting" in screen.text() and "nobody" not in screen.text(), "own jobs")


def test_every_way_out_restores_the_terminal(cluster, open_screen):
    for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGABRT:
        screen = open_screen("prlimit", "--core=0", *TOP)
        screen.expect("0 running")
        assert not screen.is_restored()
        screen.process.send_signal(number)
        assert screen.finish() == -number and screen.is_restored()

    screen = open_screen("sh", "-mc", "bulkhead top; echo Paused; read line; fg")
    screen.expect("0 running")
    screen.type("\x1a")
    screen.expect("Paused")
    assert screen.is_restored()
    screen.type("\n")
    screen.until(lambda: "Paused" not in screen.text() and "q quit" in screen.text(), "the view")
    screen.type("q")
    assert screen.finish() == 0 and screen.is_restored()


def test_keys_do_not_wait_for_a_stalled_controller(cluster, open_screen):
    controller = cluster.daemon_pid("controller")
    cluster.run("kill", "-STOP", controller)
    try:
        screen = open_screen(*TOP)
        screen.expect("Asking the controller|No answer")
        screen.type("q")
        assert screen.finish() == 0
    finally:
        cluster.run("kill", "-CONT", controller)


def test_a_terminal_without_a_cursor_gets_a_snapshot(cluster, open_screen):
    for name in "dumb", "no-such-terminal":
        screen = open_screen(*TOP, env={"TERM": name})
        assert screen.finish() == 0 and screen.is_restored()
        assert f"TERM={name} cannot" in screen.text() and "1 idle" in screen.text()
    screen = open_screen(*TOP, "--once")
    assert screen.finish() == 0 and "1 idle" in screen.text() and b"\x1b" not in screen.written


def test_bulkhead_itself_does_not_load_curses(programs):
    needed = subprocess.run(["ldd", programs / "bulkhead"], capture_output=True, text=True).stdout
    assert "libc.so" in needed and not re.search("curses|tinfo", needed)


def test_a_report_draws_the_timeline_of_a_running_and_an_ended_task(cluster, open_screen):
    array = cluster.submit(f"held=$(head -c 12M /dev/zero | tr '\\0' x); {BLOCK}", "--array=1-2")
    task = f"{array}_2"

    def has_points():
        timeline = json.loads(cluster.run("bulkhead", "report", "--json", task))["timeline"]
        points = timeline["points"] if timeline else []
        return sum((point["memory_bytes"] or 0) > 11 << 20 for point in points) >= 3

    def check_the_chart():
        def report():
            text = cluster.run("bulkhead", "report", task, env={"COLUMNS": "70"})
            return "No answer" not in text and text

        text = wait_for(report, "the node to answer")
        assert re.fullmatch(r"[ -~\n]*", text)
        chart = text.split("\n\n")[1].splitlines()
        assert chart[0] == f"    100 MB +{'-' * 40} memory limit"
        assert max(map(len, chart)) <= 70
        assert [line.split()[0] for line in chart[7:]] == ["0", "0:00", "Cache", "CPU", "Stall", "I/O"]

    wait_for(has_points, "a timeline")
    check_the_chart()
    cluster.release()
    assert cluster.await_end(array) == "COMPLETED"
    check_the_chart()
    assert f"bulkhead report {array}_" in cluster.run("bulkhead", "report", array)
    assert json.loads(cluster.run("bulkhead", "report", "--json", array))["timeline"] is None

    for variables, has_colour in ({}, True), ({"NO_COLOR": "1"}, False), ({"TERM": "dumb"}, False):
        screen = open_screen("bulkhead", "report", task, env=variables, columns=60)
        assert screen.finish() == 0
        assert f"100 MB ┤{'╌' * 30} memory limit\n" in screen.text()
        assert (b"\x1b[" in screen.written) == has_colour


def test_a_report_says_when_a_job_has_no_timeline(site):
    (site.work / "jobs.txt").write_text(
        "JobID|JobIDRaw|JobName|User|Account|State|ExitCode|Submit|Start|End|Timelimit|NodeList|NCPUS\n" + "".join(
            f"{job}|{job}|x|root|root|COMPLETED|0:0|2024-03-01T14:00:00|2024-03-01T14:00:00|"
            f"2024-03-01T{end}|UNLIMITED|n1|1\n" for job, end in [(1, "14:00:00"), (2, "15:00:00")]))
    site.run("bulkhead", "import", "--conf", site.configure(ONE_NODE), "--jobs", "jobs.txt")
    site.up(conf=ONE_NODE)
    assert "\n  No timeline: the run was too short for one.\n" in site.run("bulkhead", "report", 1)
    assert "\n  No timeline was recorded.\n" in site.run("bulkhead", "report", 2)


def test_the_page_of_a_report_goes_where_it_is_asked_to(cluster):
    job = cluster.submit("true", "--hold")
    for words in ("--html", job), (job, "--html"), (job, "--html", "-"):
        assert cluster.run("bulkhead", "report", *words, text=False).lower().startswith(b"<!doctype html>")
    for words in (job, "--html", "a"), ("--html", "a", job), ("--html=a", job):
        assert cluster.run("bulkhead", "report", *words) == ""
        assert (cluster.work / "a").read_bytes().lower().startswith(b"<!doctype html>")
        (cluster.work / "a").unlink()
    assert "Job 99 not found" in cluster.refusal("bulkhead", "report", "99", "--html", "a")
    assert not (cluster.work / "a").exists()
    assert "--html" in cluster.refusal("bulkhead", "report", job, "a")
    assert "once" in cluster.refusal("bulkhead", "report", "--html=a", job, "b")
    assert "No space" in cluster.refusal("bulkhead", "report", job, "--html", "/dev/full")
