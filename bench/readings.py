"""What the kernel says of a process, and of its own deferred work."""
import ctypes
from pathlib import Path


def cpu_nanoseconds(pid: int) -> int:
    """Of all its threads, living and dead."""
    libc = ctypes.CDLL(None)
    clock, reading = ctypes.c_int(), (ctypes.c_long * 2)()
    if libc.clock_getcpuclockid(pid, ctypes.byref(clock)) != 0 or libc.clock_gettime(clock, reading) != 0:
        raise OSError(f"cannot read the CPU time of process {pid}")
    return int(reading[0] * 10**9 + reading[1])


def memory_cgroups() -> int:
    """Living and dead."""
    stat = Path("/sys/fs/cgroup/cgroup.stat")
    if stat.exists():
        return sum(int(line.split()[1]) for line in stat.read_text().splitlines() if "descendants" in line)
    return number_after("/proc/cgroups", "memory", 2)


def number_after(file: str, key: str, place: int = 1) -> int:
    lines = (line.split() for line in Path(file).read_text().splitlines())
    return next((int(words[place]) for words in lines if words[0] == key), 0)


def kernel_holdings() -> dict[str, int]:
    """An IPC namespace holds one inode of its message queues until the kernel has destroyed it."""
    return {"cgroups": memory_cgroups(),
            "namespaces": number_after("/proc/slabinfo", "mqueue_inode_cache"),
            "slab": number_after("/proc/meminfo", "SUnreclaim:") // 1024}
