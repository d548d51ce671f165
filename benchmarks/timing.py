"""Time whole processes, interleaved, with the memory of all their children."""

import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

STRUCTDAMAGE = [sys.executable, "-m", "structdamage"]
PEERS = Path(__file__).parent / "peers"


def run(command, cwd=None, watch_memory=True):
    """Seconds, and the peak proportional set size in MB (shared pages count once)."""
    with tempfile.TemporaryFile() as log:
        start, peak = time.perf_counter(), 0
        process = subprocess.Popen(list(map(str, command)), cwd=cwd, stdout=log, stderr=log)
        while not _ended(process):
            peak = max(peak, _memory(process.pid) if watch_memory else 0)
        seconds = time.perf_counter() - start
        log.seek(0)
        output = log.read().decode(errors="replace")
        if process.returncode not in (0, 1) or "Traceback" in output:
            sys.exit(f"{command} failed:\n{output[-3000:]}")
    return seconds, peak / 1e6


def _ended(process):
    deadline = time.perf_counter() + 0.25
    while process.poll() is None and time.perf_counter() < deadline:
        time.sleep(0.004)
    return process.poll() is not None


def _memory(pid):
    try:
        parent = psutil.Process(pid)
        return sum(p.memory_full_info().pss for p in [parent, *parent.children(recursive=True)])
    except psutil.Error:
        return 0


def compare(title, commands, runs):
    """Each run starts in an empty folder. The first command is ours."""
    results = {name: [] for name in commands}
    for number in range(runs):
        for name, command in commands.items():
            folder = tempfile.mkdtemp()
            # Watching memory takes a core from the command, so only the first run does it.
            results[name].append(run(command, folder, not number))
            shutil.rmtree(folder)
    medians = {name: statistics.median(s for s, _ in own) for name, own in results.items()}
    print(f"\n{title}, median of {runs}")
    for name, own in results.items():
        seconds, ratio = [s for s, _ in own], medians[name] / next(iter(medians.values()))
        print(
            f"  {name:34} {medians[name]:7.2f} s ({min(seconds):.2f}-{max(seconds):.2f})"
            f" {ratio:5.2f}x {max(m for _, m in own):6.0f} MB",
            flush=True,
        )
