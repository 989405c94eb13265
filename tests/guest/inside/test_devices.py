"""Devices are fenced off by a BPF program on cgroup v2, and by rules on v1."""

from guest import IS_V2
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


if IS_V2:  # v1 cannot be made to refuse a cgroup
    def test_a_step_fails_if_its_tasks_cannot_be_fenced_off(site):
        site.use_private_mounts(PRIVATE_DEV)
        (site.directory / "cgroup.conf").write_text("ConstrainDevices=yes\n")
        start_node(site)
        job = site.submit("echo 1 >/sys/fs/cgroup$(dirname $(cut -d: -f3 /proc/self/cgroup))/cgroup.max.depth;"
                          "srun touch ran", "-n2", "--gpus-per-task=1")
        assert site.await_end(job) == "FAILED"
        assert "cannot keep a task from the GPUs that it is not bound to" in site.output(job)
        assert not (site.work / "ran").exists()
