"""How many cores this process may really use."""

from __future__ import annotations

import math
import os
from pathlib import Path

_CGROUP = Path("/sys/fs/cgroup")
# A container's quota and its period, under version 2 and version 1 of cgroups.
_QUOTA_FILES = (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"])


def _quota() -> int | None:
    for names in _QUOTA_FILES:
        if (_CGROUP / names[0]).is_file():
            quota, period = " ".join((_CGROUP / name).read_text() for name in names).split()
            return math.ceil(int(quota) / int(period)) if quota.isdigit() else None
    return None


def usable_cores() -> int:
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(allowed, _quota() or allowed)


def default_threads() -> int | None:
    """None leaves it to the runtime, which knows best while it has the whole machine."""
    usable = usable_cores()
    return usable if usable < (os.cpu_count() or 1) else None
