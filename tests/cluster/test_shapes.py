"""Drawn requests get the nodes, tasks, CPUs, memory and GPUs that Slurm gave them."""

from pathlib import Path

import pytest

COMPAT = Path(__file__).resolve().parent.parent / "compat"
SITE = COMPAT / "gpu-site"
# Parts can run side by side, and each must reach the share on its own.
ROWS_IN_PART = 50
PARTS = [(path, first) for path in sorted(SITE.glob("*.jsonl"))
         for first in range(0, len(path.read_text().splitlines()), ROWS_IN_PART)]


@pytest.mark.parametrize("path, first", PARTS, ids=[f"{path.stem}-{first}" for path, first in PARTS])
def test_requests_get_what_slurm_gave(site, path, first):
    rows = path.read_text().splitlines(keepends=True)[first:first + ROWS_IN_PART]
    (site.work / "part").write_text("".join(rows))
    site.up("--conf", SITE / "cluster.conf")
    replay = site.attempt(COMPAT / "shapes", "part", "95", timeout=400)
    assert replay.returncode == 0, replay.stdout + replay.stderr
