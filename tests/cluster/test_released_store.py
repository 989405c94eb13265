"""Stores that a release has written open whole. released_store.py says what they hold."""

import json
import re
import sqlite3
import subprocess
from contextlib import closing

import pytest

from harness import wait_for
from hosts import network  # noqa: F401
from released_store import FIXTURES, TIMELINE, ReleasedSite

EVER = ("-a", "-S", "2001-01-01", "-E", "2100-01-01")


def restore(network, store, request):
    dump = FIXTURES / f"{store}.sql"
    if store == "postgres":
        postgres = request.getfixturevalue("postgres")
        connection = postgres.new_store()
        subprocess.run([*postgres.psql(connection), "-f", dump], check=True, stdout=subprocess.DEVNULL)
        return ReleasedSite(network, connection)
    site = ReleasedSite(network)
    site.database.parent.mkdir(0o700)
    with closing(sqlite3.connect(site.database)) as database:
        database.executescript(dump.read_text())
    return site


def has_all_of(present, released):
    """A later release may add to an object."""
    if isinstance(released, dict):
        return all(key in present and has_all_of(present[key], released[key]) for key in released)
    if isinstance(released, list):
        return len(present) == len(released) and all(map(has_all_of, present, released))
    return present == released


@pytest.mark.parametrize("store", ["sqlite", "postgres"])
def test_a_released_store_lists_as_it_did_and_its_waiting_jobs_run(network, store, request):
    site = restore(network, store, request)
    head = site.head
    site.start_controller()
    _, *parts = re.split(r"^\$ (.*)\n", (FIXTURES / f"{store}.listings").read_text(), flags=re.M)
    for command, listing in zip(parts[::2], parts[1::2]):
        # The release's sacct listed jobs that were never eligible without being asked for them.
        named = ["-j", ",".join(map(str, range(1, 17)))] if command.startswith("sacct ") else []
        listing = re.sub(r"(aftercorr:\d+)_\d+", r"\1_*", listing)  # as Slurm writes it
        assert head.run(*command.split(), *named) == listing, command
    timeline = json.loads((FIXTURES / f"{store}.report.json").read_text())["timeline"]
    assert has_all_of(json.loads(head.run(*TIMELINE.split()))["timeline"], timeline)
    assert head.submit("true") == "17"

    # These nodes have never heard of the two jobs that were running.
    (site.work / "go").touch()
    site.start_agents()
    head.run("scontrol", "release", "9,11", user="nobody")
    wait_for(lambda: head.queue() == ["15"], "all jobs but the one of 2090 to end")
    ran = ["running", "held", "dependent", "licensed", "pairs1", "pairs2",
           "tasks1", "tasks2", "tasks3", "tasks5"]
    assert {path.name for path in site.work.glob("ran-*")} == {f"ran-{name}" for name in ran}
    assert (site.work / "ran-held").owner() == "nobody"
    records = head.records("JobName,State", "-XD", *EVER, "-j", "7,8,9,10,13,16")
    assert sorted(map(" ".join, records)) == [
        "dependent COMPLETED", "held COMPLETED", "licensed COMPLETED", "once NODE_FAIL",
        "pairs COMPLETED", "pairs COMPLETED", "running COMPLETED", "running NODE_FAIL"]
