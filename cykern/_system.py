"""What Linux says about this process. Elsewhere the files are missing, and nothing is limited."""

import math
import os
from collections.abc import Iterator

_FORKED_WITHOUT_EXEC = 0x40  # PF_FORKNOEXEC


def _read(path: str) -> str:
    try:
        with open(path, errors="replace") as file:
            return file.read()
    except OSError:
        return ""


def was_forked() -> bool:
    fields = _read("/proc/self/stat").rpartition(")")[2].split()
    return bool(fields and int(fields[6]) & _FORKED_WITHOUT_EXEC)


def _cgroup_folders(controller: str, root: str) -> Iterator[str]:
    """This process's groups and their ancestors, in both versions of cgroups."""
    for line in _read(f"{root}/proc/self/cgroup").splitlines():
        _, controllers, group = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            parts = group.rstrip("/").split("/")
            for depth in range(len(parts), 0, -1):
                yield f"{root}/sys/fs/cgroup/{controllers}{'/'.join(parts[:depth])}"


def cpu_quota(root: str = "") -> float:
    """How many CPUs' worth of time the tightest cgroup allows."""
    quota = math.inf
    for folder in _cgroup_folders("cpu", root):
        words = (
            _read(f"{folder}/cpu.max") or _read(f"{folder}/cpu.cfs_quota_us") + _read(f"{folder}/cpu.cfs_period_us")
        ).split()
        if len(words) == 2 and words[0].isdigit():
            quota = min(quota, int(words[0]) / int(words[1]))
    return quota


def memory_limit(root: str = "") -> int:
    """Bytes: the machine's memory, or the tightest cgroup's."""
    limit = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    for folder in _cgroup_folders("memory", root):
        text = (_read(f"{folder}/memory.max") or _read(f"{folder}/memory.limit_in_bytes")).strip()
        if text.isdigit():
            limit = min(limit, int(text))
    return limit
