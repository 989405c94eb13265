"""A short fault run. BULKHEAD_FAULTS makes it as long as bench/faults wants it."""

import os

from fault_run import FaultRun
from hosts import network  # noqa: F401
from twin_site import twins  # noqa: F401


def test_no_fault_loses_a_job_or_gives_out_a_cpu_twice(twins):
    is_long = "BULKHEAD_FAULTS" in os.environ
    # Only the long run keeps a node away until its jobs are requeued.
    twins.start(nodes=3, settings="ReturnToService=2\n" + ("SlurmdTimeout=8\n" if is_long else ""))
    run = FaultRun(twins, int(os.environ.get("BULKHEAD_FAULT_SEED", 1)), 12 if is_long else 1)
    run.run(int(os.environ.get("BULKHEAD_FAULTS", 0)), 7 if is_long else 2)
    print("\n" + run.report(run.audit()))
    if is_long:
        assert max(max(times) for fault, times in run.outages.items() if "leader" in fault) < 10
    # The logs are for a run that fails, and would bury the table.
    for host in twins.network.all_hosts:
        host.shows_logs = False
