"""Checks cellmeter against nvidia-smi and PyTorch on GPU 0. Usage: check.py CELLMETER OUTPUT_DIRECTORY [CHECK...]."""

import json
import socket
import statistics
import subprocess
import sys
import time
import urllib.request
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

MIB = 1 << 20
GIB = 1 << 30


@dataclass
class Cell:
    pid: int
    summary: dict[str, Any] = field(default_factory=dict)


@dataclass
class Rig:
    cellmeter: str
    output_directory: Path
    port: int

    def call_engine(self, operation: str, size: int, seconds: float) -> float:
        url = f"http://127.0.0.1:{self.port}/{operation}"
        with urllib.request.urlopen(url, json.dumps([size, seconds]).encode()) as response:
            return float(response.read())

    @contextmanager
    def record_cell(self, name: str, *flags: str) -> Iterator[Cell]:
        """Records the body of the with statement. The command ends when its stdin closes."""
        cells = self.output_directory / "cells"
        arguments = [self.cellmeter, "run", name, "--engine", f"127.0.0.1:{self.port}", "--out", str(cells), *flags]
        arguments += ["--log", str(self.output_directory / "engine.log"), "--", "sh", "-c", "echo; cat"]
        with (
            (self.output_directory / "summaries.txt").open("a") as summaries,
            subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=summaries) as process,
        ):
            assert process.stdout is not None
            process.stdout.readline()
            cell = Cell(process.pid)
            yield cell
        cell.summary = json.loads((cells / name / "summary.json").read_text())


def query_smi(fields: str) -> list[float]:
    arguments = ["nvidia-smi", "-i", "0", f"--query-gpu={fields}", "--format=csv,noheader,nounits"]
    return [float(value) for value in subprocess.check_output(arguments, text=True).split(",")]


def get_cpu_seconds(pid: int) -> float:
    return sum(int(path.read_text().split()[0]) for path in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def check_memory(rig: Rig) -> None:
    for size in (0, 10 * GIB, 60 * GIB):
        with rig.record_cell(f"memory-{size // GIB}") as cell, ThreadPoolExecutor() as pool:
            pool.submit(rig.call_engine, "hold", size, 2)
            time.sleep(1)
            used, free, reserved = query_smi("memory.used,memory.free,memory.reserved")
        memory = cell.summary["metrics"]["gpu_memory"]
        peak, minimum = (memory["observation"][key] / MIB for key in ("peak_used_bytes", "min_free_bytes"))
        print(f"{size // GIB} GiB held: nvidia-smi used {used}, free {free}, reserved {reserved} MiB;", end=" ")
        print(f"cellmeter used {peak}, free {minimum} MiB, {memory['status']}")


def check_spikes(rig: Rig) -> None:
    baseline = query_smi("memory.used")[0] * MIB
    caught_count, held = 0, []
    for index in range(20):
        with rig.record_cell(f"spike-{index}") as cell:
            time.sleep(0.3 + index * 0.053)  # covers every offset from the 50 ms and the 1 s reads
            held.append(rig.call_engine("hold", 4 * GIB, 0.1))
            time.sleep(0.2)
        caught_count += cell.summary["metrics"]["gpu_memory"]["observation"]["peak_used_bytes"] > baseline + 3.9 * GIB
    print(f"4 GiB spikes of {max(held) * 1000:.0f} ms at most: caught {caught_count} of {len(held)}")


def check_oom(rig: Rig) -> None:
    for name, size in (("oom", 500 * GIB), ("after-oom", GIB)):
        with rig.record_cell(name) as cell:
            rig.call_engine("hold", size, 0.6)
        print(name, json.dumps(cell.summary["metrics"]["oom_status"]), json.dumps(cell.summary["findings"]))


def check_energy(rig: Rig) -> None:
    arguments = ["nvidia-smi", "-i", "0", "--query-gpu=power.draw.instant", "--format=csv,noheader,nounits", "-lms", "50"]
    with rig.record_cell("energy") as cell:
        time.sleep(5)
        with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) as smi:
            rig.call_engine("multiply", 8192, 15)
            smi.terminate()
            watts = statistics.mean(float(line) for line in smi.communicate()[0].split())
        time.sleep(3)
    print(f"15 s of load between 5 s and 3 s idle: nvidia-smi {watts:.1f} W, {watts * 15:.0f} J")
    for key in ("gpu_energy_joules", "load_seconds"):
        print(key, json.dumps(cell.summary["metrics"].get(key)))
    print(json.dumps(cell.summary["findings"]))


def check_overhead(rig: Rig) -> None:
    """Size 8192 is bound by the GPU, and size 256 by kernel launches, which a driver lock would delay."""
    for size in (8192, 256):
        rig.call_engine("multiply", size, 3)
        changes, cpu_shares = [], []
        for index in range(10):
            rates: dict[bool, float] = {}
            for is_observed in (index % 2 == 0, index % 2 == 1):
                if not is_observed:
                    rates[is_observed] = rig.call_engine("multiply", size, 3)
                    continue
                with rig.record_cell(f"overhead-{size}-{index}") as cell:
                    cpu_before = get_cpu_seconds(cell.pid)
                    rates[is_observed] = rig.call_engine("multiply", size, 3)
                    cpu_shares.append((get_cpu_seconds(cell.pid) - cpu_before) / 3 * 100)
            changes.append((rates[True] / rates[False] - 1) * 100)
        margin = 2.262 * statistics.stdev(changes) / len(changes) ** 0.5  # Student's t, 9 degrees of freedom
        print(f"size {size}: {rates[False]:.0f} products/s; observed {statistics.mean(changes):+.2f}% ± {margin:.2f} (95%);", end=" ")
        print(f"recorder {statistics.median(cpu_shares):.2f}% of a core; {json.dumps(cell.summary['sampling'])}")


CHECKS: dict[str, Callable[[Rig], None]] = {
    "memory": check_memory,
    "spikes": check_spikes,
    "oom": check_oom,
    "energy": check_energy,
    "overhead": check_overhead,
}


def main() -> None:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        rig = Rig(sys.argv[1], Path(sys.argv[2]), listener.getsockname()[1])
    rig.output_directory.mkdir(parents=True)
    arguments = [sys.executable, str(Path(__file__).with_name("torch_engine.py")), str(rig.port)]
    with (rig.output_directory / "engine.log").open("w") as log, subprocess.Popen(arguments, stderr=log) as engine:
        try:
            while engine.poll() is None:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", rig.port)) == 0:
                        break
                time.sleep(0.2)
            subprocess.run([rig.cellmeter, "doctor", "--engine", f"127.0.0.1:{rig.port}"], check=False)
            for name in sys.argv[3:] or CHECKS:
                CHECKS[name](rig)
        finally:
            engine.terminate()


if __name__ == "__main__":
    main()
