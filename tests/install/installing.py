"""What the tests of installation share."""

import os
import subprocess
import sys
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("BULKHEAD_BIN", SOURCE / "build/bin")).resolve().parent

sys.path.append(str(SOURCE / "tests/cluster"))
from harness import PATIENCE, Cluster, as_user, wait_for  # noqa: E402,F401


def run(*command, timeout=PATIENCE, **options):
    """Returns the output of a command that must succeed."""
    result = subprocess.run([str(word) for word in command], stdin=subprocess.DEVNULL, text=True,
                            capture_output=True, timeout=timeout, **options)
    assert result.returncode == 0, f"{command}:\n{result.stdout}{result.stderr}"
    return result.stdout


def output_of_a_job(bulkhead, work, script):
    """Runs it as an ordinary user, with none of our programs in PATH."""
    user = as_user("nobody") if os.geteuid() == 0 else []
    run(*user, bulkhead, "up", "--", "sbatch", "--wait", "--output=out", "--wrap", script,
        cwd=work, env={"PATH": "/usr/bin:/bin", "HOME": str(work)})
    return (work / "out").read_text()
