"""What threads gain on an idle machine, and cost on a busy one."""

import os
import subprocess
import sys
import time

import numpy as np

import cykern


def _serial_over_default(x: np.ndarray, seconds: float = 0.25, turns: int = 4) -> float:
    """The ratio of the mean times of a call, so that every stall counts."""
    elapsed, calls = {1: 0.0, None: 0.0}, {1: 0, None: 0}
    for threads in (1, None) * turns:
        cykern.set_num_threads(threads)
        start = time.perf_counter()
        while time.perf_counter() < start + seconds:
            cykern.logsumexp(x, -1)
            calls[threads] += 1
        elapsed[threads] += time.perf_counter() - start
    return (elapsed[1] / calls[1]) / (elapsed[None] / calls[None])


class Idle:
    params = (100, 10_000)
    param_names = ("rows",)
    unit = "speed-up"

    def setup(self, rows: int) -> None:
        self.x = np.random.default_rng(0).normal(0, 4, (rows, 1000))

    def track_default_threads(self, rows: int) -> float:
        return _serial_over_default(self.x)


class Busy(Idle):
    def setup(self, rows: int) -> None:
        super().setup(rows)
        hog = [sys.executable, "-c", "import time\nend = time.time() + 30\nwhile time.time() < end: pass"]
        self.hogs = [subprocess.Popen(hog) for _ in range(os.cpu_count() or 1)]

    def teardown(self, rows: int) -> None:
        for hog in self.hogs:
            hog.kill()
            hog.wait()
