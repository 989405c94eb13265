"""The event stream of `bulkhead web`."""

import itertools
import json
import os
import time

import pytest

from harness import ONE_NODE, PATIENCE, wait_for
from web import Web

PATH = "/bulkhead/v1/events"
OWNER, OTHER = "daemon", "nobody"


class Stream:
    def __init__(self, web, query="", after=None, **how):
        self.response = web.open("GET", PATH + query,
                                 headers={"Last-Event-ID": after} if after else {}, **how)
        assert self.response.status == 200, self.response.read()
        assert self.response.headers["Content-Type"] == "text/event-stream"
        self.last_id = None
        assert self.next()[0] == "ready"

    def block(self):
        fields = {}
        while (line := self.response.readline().decode()) != "\n":
            assert line, "the stream has ended"
            name, value = line.removesuffix("\n").split(": ", 1)
            assert name not in fields
            fields[name] = value
        self.last_id = fields["id"]
        return fields

    def next(self):
        deadline = time.monotonic() + PATIENCE
        while "event" not in (fields := self.block()):
            assert time.monotonic() < deadline, "gave up waiting for an event"
        return fields["event"], json.loads(fields["data"])

    def expect(self, kind, **wanted):
        found, data = self.next()
        assert (found, {name: data.get(name) for name in wanted}) == (kind, wanted), data
        return data

    def expect_job(self, job, state, **wanted):
        return self.expect("job", job_id=int(job), state=state, **wanted)


def test_each_change_of_state_comes_once_and_nothing_else(cluster):
    earlier = cluster.start("true")
    stream = Stream(Web(cluster))
    cluster.run("scontrol", "update", f"JobId={earlier}", "Comment=no news")
    name = 'a\n\nevent: gap\r"<b> '
    job = cluster.submit("srun true; srun true; exit 3", "--hold", "-J", name)
    stream.expect_job(job, "PENDING", name=name, user_id=os.geteuid(), exit_code=None)
    cluster.run("scontrol", "update", f"JobId={job}", "Comment=no news")
    cluster.run("scontrol", "release", job)
    stream.expect_job(job, "RUNNING", nodes="n1", partition="main")
    stream.expect_job(job, "FAILED", exit_code=3, signal=0, cause="exit", attempt=0)
    cluster.run("scontrol", "requeuehold", job)
    stream.expect_job(job, "PENDING", attempt=1)

    cluster.run("scontrol", "update", "NodeName=n1", "State=DRAIN", "Reason=fan")
    cluster.run("scontrol", "update", "NodeName=n1", "Comment=no news")
    cluster.run("scontrol", "update", "NodeName=n1", "State=RESUME")
    stream.expect("node", node="n1", state="DRAIN", reason="fan")
    stream.expect("node", node="n1", state="RESUME")
    cluster.release()
    stream.expect_job(earlier, "COMPLETED", exit_code=0)
    cluster.run("scontrol", "update", "NodeName=n1", "State=DOWN", "Reason=smoke")
    stream.expect("node", state="DOWN", reason="smoke")
    assert stream.block()[""] == "heartbeat"


def test_filters_and_their_faults(cluster):
    web = Web(cluster)
    array = cluster.submit("true", "--hold", "--array=1-5")
    other = cluster.submit("true", "--hold")
    of_array, of_task = Stream(web, f"?job={array}"), Stream(web, f"?job={array}_4,{other}")
    of_user = Stream(web, f"?user={os.geteuid()}&job={other}")
    cluster.run("scontrol", "update", "NodeName=n1", "State=DRAIN", "Reason=fan")
    for target in (f"{array}_2", array, other):
        cluster.run("scancel", target)
    of_array.expect("job", state="CANCELLED", array_job_id=int(array), array_tasks="2")
    of_task.expect("job", state="CANCELLED", array_tasks="1,3-5")
    of_task.expect_job(other, "CANCELLED")
    of_user.expect_job(other, "CANCELLED", array_job_id=None)
    for query in ("job=x", "job=", "job=1.0", "user=no-such-user", "jobs=1"):
        assert web.ask("GET", f"{PATH}?{query}").status == 400
    assert web.ask("GET", PATH, headers={"Last-Event-ID": "7"}).status == 400
    assert web.ask("GET", PATH, token="").status == 401


def test_a_stream_resumes_and_says_when_it_cannot(cluster):
    web = Web(cluster)
    # Events are kept for as long as anyone listens.
    witness = Stream(web)
    start = witness.last_id
    first = cluster.submit("true", "--hold")
    cluster.run("scontrol", "reconfigure")
    second = cluster.submit("true", "--hold")
    witness.expect_job(first, "PENDING")
    resumed = Stream(web, after=witness.last_id)
    resumed.expect_job(second, "PENDING")
    witness.expect_job(second, "PENDING")
    resumed.response.close()

    # Each task of such an array has a record, and together they are more than is kept.
    array = cluster.submit("true", "--hold", "--array=1-9000")
    witness.expect_job(array, "PENDING")
    cluster.submit("true", "--array=1-9000", f"--dependency=aftercorr:{array}", "-J", "x" * 1000)
    witness.expect("gap")
    Stream(web, after=start).expect("gap")


def test_a_restart_is_a_gap(cluster):
    stream = Stream(Web(cluster))
    cluster.kill_daemons("controller")
    cluster.up()
    stream.expect("gap")
    stream.expect_job(cluster.submit("true", "--hold"), "PENDING")


def test_a_stream_ends_with_its_token(cluster):
    web = Web(cluster)
    lifespans = itertools.count(3)  # longer with each try, for a slow machine

    def open_in_time():
        line = cluster.run("scontrol", "token", f"lifespan={next(lifespans)}")
        token = line.strip().removeprefix("SLURM_JWT=")
        response = web.open("GET", PATH, token=token)
        return response.status == 200 and response

    last = wait_for(open_in_time, "a stream to open in time").read().decode().split("\n\n")[-2]
    assert "event: end\n" in last and "The token has expired" in last


def test_a_stream_is_told_when_the_server_stops(cluster):
    web = Web(cluster)
    stream = Stream(web)
    web.process.terminate()
    stream.expect("end", message="The web server is stopping")
    assert web.process.wait(PATIENCE) == 0


def test_a_users_streams_are_bounded_and_hold_nothing_else_up(cluster):
    web = Web(cluster)
    streams = [Stream(web) for _ in range(16)]
    assert web.ask("GET", PATH).status == 429
    assert web.ask("GET", "/metrics").status == 200
    job = cluster.submit("true", "--hold")
    for stream in streams:
        stream.expect_job(job, "PENDING")
    streams.pop().response.close()

    def has_room():
        cluster.submit("true", "--hold")
        with web.open("GET", PATH) as response:
            return response.status == 200

    wait_for(has_room, "the closed stream to be noticed")


@pytest.mark.root
def test_private_data_holds_for_events(site):
    site.up(conf=ONE_NODE + "PrivateData=jobs,nodes\n")
    web = Web(site)
    roots, others, filtered = Stream(web), Stream(web, user=OTHER), Stream(web, f"?user={OTHER}")
    start = others.last_id
    hidden = site.submit("true", "--hold", user=OWNER)
    site.run("scontrol", "update", "NodeName=n1", "State=DRAIN", "Reason=fan")
    own = site.submit("true", "--hold", user=OTHER)
    roots.expect_job(hidden, "PENDING", user_name=OWNER)
    roots.expect("node", state="DRAIN")
    for stream in (roots, others, filtered, Stream(web, after=start, user=OTHER)):
        stream.expect_job(own, "PENDING", user_name=OTHER)
