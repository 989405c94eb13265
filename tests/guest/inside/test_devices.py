"""Devices are fenced off by a BPF program on cgroup v2, and by rules on v1."""

import guest  # noqa: F401 (it refuses to run outside a guest, and finds the cluster tests' helpers)
from gpus import PRIVATE_DEV, check_fences, check_task_fences, start_node


def test_jobs_and_steps_can_open_only_their_own_devices(site):
    site.use_private_mounts(PRIVATE_DEV)
    start_node(site)
    check_fences(site)


def test_tasks_can_open_only_the_devices_that_they_are_bound_to(site):
    site.use_private_mounts(PRIVATE_DEV)
    (site.directory / "cgroup.conf").write_text("ConstrainDevices=yes\n")
    start_node(site)
    check_task_fences(site)
