"""What was measured on a device, and its table."""

from __future__ import annotations

from dataclasses import dataclass, field

from benchmarks.gpu.workloads import Workload

COLUMNS = "{:17}{:16}{:>11}{:>11}{:>8}{:>9}{:>9}{:>9}{:>13}{:>9}  {}"
HEADINGS = ("kernel us", "events us", "kernels", "TFLOP/s", "of peer", "of copy", "with copies", "of peer", "")


@dataclass(frozen=True)
class Machine:
    description: str
    copy_bandwidth: float
    has_gpu: bool


@dataclass(frozen=True)
class Times:
    """Of one call, in seconds."""

    contender: str
    kernel: float
    clock: str
    """What measured `kernel`: the profiler, or else the device's events or the wall clock."""
    end_to_end: float
    events: float | None = None
    """The trace's `kernel_time`."""
    kernels: int | None = None


@dataclass
class Table:
    """Prints each result as it comes."""

    machine: Machine
    judges: bool
    rows: list[dict[str, object]] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)

    def begin(self) -> None:
        print(f"{self.machine.description}; a copy moves {self.machine.copy_bandwidth / 1e9:.0f} GB/s")
        print(COLUMNS.format("", "", *HEADINGS).rstrip(), flush=True)

    def fail(self, workload: Workload, contender: str, why: object) -> None:
        self.failures.append(f"{workload.name} ({contender})")
        self.rows.append({"workload": workload.name, "contender": contender, "failed": str(why)})
        print(f"{workload.name:17}{contender:15} FAILED: {why}", flush=True)

    def add(self, workload: Workload, times: Times, peer: Times | None = None, binding: bool = False) -> None:
        """A miss counts only if the result is `binding`. A variant's is not."""
        of_peer = peer and peer.kernel / times.kernel
        of_copy = workload.least_bytes and workload.least_bytes / times.kernel / self.machine.copy_bandwidth
        score, notes = of_copy or of_peer, [] if times.clock == "profiler" else [f"({times.clock})"]
        if self.judges and binding and workload.target and score:
            notes.append(f"target {workload.target:g} {'met' if score >= workload.target else 'MISSED'}")
            if score < workload.target:
                self.failures.append(workload.name)
        self.rows.append({"workload": workload.name, **vars(times), "of_peer": of_peer, "of_copy": of_copy})
        cells = [
            f"{times.kernel * 1e6:.2f}",
            times.events and f"{times.events * 1e6:.1f}",
            times.kernels,
            f"{workload.flops / times.kernel / 1e12:.3g}",
            of_peer and f"{of_peer:.2f}x",
            of_copy and f"{of_copy:.0%}",
            f"{times.end_to_end * 1e3:.4g} ms",
            peer and f"{peer.end_to_end / times.end_to_end:.2f}x",
        ]
        row = COLUMNS.format(workload.name, times.contender, *(cell or "" for cell in cells), " ".join(notes))
        print(row.rstrip(), flush=True)

    def verdict(self) -> bool:
        if self.failures:
            print(f"failed or MISSED: {', '.join(self.failures)}")
        else:
            print("results are right; " + ("targets met" if self.judges else "targets hold only at full size on a GPU"))
        return not self.failures
