"""The cases of tests/compat, which were recorded on Slurm."""

from pathlib import Path

import pytest

COMPAT = Path(__file__).resolve().parent.parent / "compat"


@pytest.mark.parametrize("case", sorted(COMPAT.glob("*/*.sh")), ids=lambda case: case.stem)
def test_case(site, case):
    own = case.parent / "cluster.conf"
    site.up("--conf", own if own.exists() else COMPAT / "cluster.conf")
    output = site.run(COMPAT / "run", "--dir", case.parent, case.name, timeout=400)
    assert f"ok   {case.stem} " in output
