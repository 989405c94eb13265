import json

import pytest

from guest import new_cluster, node_conf, shell


@pytest.fixture(scope="session", autouse=True)
def no_swap():
    shell("swapoff -a")


@pytest.fixture
def site():
    with new_cluster() as cluster:
        yield cluster


@pytest.fixture
def cluster(site):
    site.up(conf=node_conf())
    return site


@pytest.fixture
def contained(site):
    """Runs a shell line under `bulkhead run`, and returns its report with its error output."""

    def run(line, *options, **how):
        (site.work / "report.json").unlink(missing_ok=True)
        result = site.attempt("bulkhead", "run", "--report", "report.json", *options, "--", "sh", "-c",
                              line, **how)
        return json.loads(site.read("report.json")) | {"errors": result.stderr, "output": result.stdout}

    return run
