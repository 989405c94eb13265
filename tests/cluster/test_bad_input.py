"""A mistake gets the right result, or a message that names it."""

import pytest


def assert_never_started(cluster, job, *words):
    assert cluster.await_end(job) == "FAILED"
    assert cluster.field(job, "Cause") == "launch_failure"
    for text in (cluster.run("scontrol", "show", "job", job), cluster.field(job, "Reason"),
                 cluster.field(job, "SystemComment")):
        for word in words:
            assert str(word) in text
    assert not (cluster.work / "ran").exists()
    assert cluster.complete("echo fine") == "fine\n"  # the node takes no blame


def test_a_missing_working_directory_that_was_to_hold_the_output(cluster):
    missing = "/proc/missing"
    job = cluster.submit(f"touch {cluster.work}/ran", "--chdir", missing)
    assert_never_started(cluster, job, "output file", missing, "No such file")


@pytest.mark.parametrize("option, path, cause", [
    ("--output", "directory", "Is a directory"),
    ("--output", "file/out", "Not a directory"),
    ("--error", "file/err", "Not a directory"),
    ("--input", "missing", "No such file"),
])
def test_a_stream_that_cannot_be_opened(cluster, option, path, cause):
    cluster.run("sh", "-ec", "mkdir directory; touch file")
    assert_never_started(cluster, cluster.submit("touch ran", option, path), path, cause)


def test_a_missing_interpreter(cluster):
    job = cluster.run("sbatch", "--parsable", stdin="#!/no/such/shell\ntouch ran\n").strip()
    assert_never_started(cluster, job, "interpreter /no/such/shell", "No such file")


@pytest.mark.parametrize("start, line_end", [("", "\r\n"), ("\ufeff", "\n"), ("\ufeff", "\r\n")],
                         ids=["crlf", "bom", "both"])
def test_a_script_from_a_windows_editor_runs(cluster, start, line_end):
    lines = ["#!/bin/sh", "#SBATCH -J edited", "#SBATCH -o out", "echo $SLURM_JOB_NAME", ""]
    (cluster.work / "job.sh").write_bytes((start + line_end.join(lines)).encode())
    cluster.run("sbatch", "--wait", "job.sh")
    assert (cluster.work / "out").read_bytes() == b"edited\n"


@pytest.mark.parametrize("script, cause", [
    ("", "empty"),
    ("echo no first line\n", "#!"),
    ("#!/bin/sh\n#SBATCH --bogus\n", "--bogus"),
    ("#!/bin/sh\necho \0\n", "NUL"),
])
def test_a_faulty_script_is_refused(cluster, script, cause):
    assert cause in cluster.refusal("sbatch", stdin=script)
    assert cluster.records("JobID") == []


@pytest.mark.parametrize("option, cause", [
    ("--bogus", "unrecognized option '--bogus'"),
    ("--time=soon", "--time"),
    ("--mem=lots", "--mem"),
    ("--cpus-per-task=99", "needs 99"),
    ("--nodes=3", "asks for 3"),
    ("--mem=9T", "4000 MB"),
    ("--partition=absent", "absent"),
    ("--gres=gpu:1", "no resource 'gpu'"),
    ("--licenses=absent", "license 'absent'"),
    ("--constraint=absent", "feature 'absent'"),
    ("--nodelist=absent", "no node 'absent'"),
    ("--dependency=afterok:999", "no job 999"),
])
def test_a_bad_option_or_an_impossible_request_is_refused(cluster, option, cause):
    assert cause in cluster.refusal("sbatch", option, "--wrap", "true")
    assert cause in cluster.refusal("srun", option, "true")
    assert cluster.records("JobID") == []


@pytest.mark.parametrize("arguments, cause", [
    (["no-such-program"], "no-such-program: No such file"),
    (["--output=/dev/null/out", "true"], "/dev/null/out"),
])
def test_srun_says_why_its_step_could_not_start(cluster, arguments, cause):
    assert cause in cluster.refusal("srun", *arguments)
    cluster.await_empty_queue()


def test_output_to_dev_stdout_is_not_the_agents_log(cluster):
    assert cluster.await_end(cluster.submit("echo from the job", "-o", "/dev/stdout")) == "COMPLETED"
    log = (cluster.state / "agent-n1.log").read_text()
    assert "registered" in log and "from the job" not in log


def test_output_in_the_hosts_dev_shm_is_refused_not_lost(cluster, namespaces):
    job = cluster.submit("echo result", "-o", "/dev/shm/results/out")
    assert cluster.await_end(job) == "FAILED"
    assert "--host-ipc" in cluster.field(job, "Reason")


@pytest.mark.parametrize("command, typed, meant", [
    ("squeue", "--usr=x", "--user"), ("sacct", "--fromat=x", "--format"), ("sinfo", "--lnog", "--long")])
def test_a_listing_command_suggests_the_option(cluster, command, typed, meant):
    assert f"did you mean '{meant}'?" in cluster.refusal(command, typed)
