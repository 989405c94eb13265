"""A short fault run. BULKHEAD_FAULTS makes it as long as bench/faults wants it."""

import os

from fault_run import FaultRun
from harness import PATIENCE
from hosts import network  # noqa: F401
from twin_site import twins  # noqa: F401


def test_every_record_is_what_the_jobs_saw_whatever_fails(twins):
    faults = int(os.environ.get("BULKHEAD_FAULTS", 0))
    # Only the long run may count on a machine that keeps up.
    run = FaultRun(twins, int(os.environ.get("BULKHEAD_FAULT_SEED", 1)), nodes=6 if faults else 3,
                   promptness=8 if faults else PATIENCE)
    run.run(faults, jobs=4 * faults)
    audit = run.audit()
    print("\n" + run.report(audit))
    if verdict := audit.verdict():
        raise AssertionError(verdict)
    if faults:
        assert max(max(times) for fault, times in run.outages.items() if "leader" in fault) < 10
    # The logs are for a run that fails, and would bury the table.
    for host in twins.network.all_hosts:
        host.shows_logs = False
