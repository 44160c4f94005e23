"""A model of one step on many GPUs. A block's work falls as 1/P, its surface only as P^(-2/3), and a slab's
surface not at all."""

from __future__ import annotations

import argparse
import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from slabmd_tools.common import Report, check_same_machine, harmless, positive, print_table
from slabmd_tools.grids import GRID_CHOICES, Grid, automatic_grid, grid_name, halo_pieces, squarest_grid
from slabmd_tools.launch import UserError
from slabmd_tools.style import plot_scaling

COORDINATE_BYTES, FORCE_BYTES, ATOM_BYTES = 12, 24, 32  # per halo atom: every step, back, and at a rebuild
GRID_BYTES = 4  # per point; half as many waves take twice that each
NARROWED_FORCE_BYTES = 12  # between nodes
BRICK_MARGIN = 7  # points beyond a block, for a window of 4 and atoms that stray
MOST_RANKS_LOOKED_AT = 512  # for their part in PME, which bounds the memory

DESCRIPTION = """Estimates the time of a step on many GPUs. Nothing that it prints is a measurement.

An option beats the reports, and they beat the assumptions. One-rank reports of slabmd bench at two sizes
give both the fixed cost and the cost per atom; reports on several GPUs give the cost of packing, and one of
bench --links gives the latencies and bandwidths."""

# name: (meaning, what is assumed if nothing gives it)
INPUTS: dict[str, tuple[str, float | None]] = {
    "atoms": ("atoms: in all, or per GPU under weak scaling", None),
    "density": ("atoms per volume, in the system's unit of length", None),
    "halo-width": ("cutoff + skin, in that unit", None),
    "grid-spacing": ("of the PME grid, in that unit; 0 without PME", 0),
    "rebuild-every": ("steps between rebuilds", 10),
    "step-us": ("microseconds that a step takes whatever its size", 20),
    "atom-ns": ("nanoseconds per atom and step on one GPU", None),
    "gpus-per-node": ("GPUs that can store into each other's memory", 8),
    "node-pack-us": ("microseconds a step to pack, signal and unpack, if there is one node", 15),
    "pack-us": ("the same on several nodes", 15),
    "pack-ns": ("and nanoseconds per halo atom", 0),
    "node-latency-us": ("microseconds for a store to reach a GPU of the same node", 3),
    "node-bandwidth": ("GB/s out of one GPU, within its node", 200),
    "latency-us": ("microseconds for a small message between nodes", 5),
    "message-us": ("microseconds for each further message sent at the same time", 1),
    "bandwidth": ("GB/s out of one GPU, to other nodes", 25),
    "courier-us": ("microseconds that the courier adds to a message or a reduction between nodes", 7),
    "staging-ns": ("nanoseconds a byte to copy a message off one card and onto another", 0.06),
    "overlap": ("share of a rank's work that runs while coordinates travel", 0.5),
}
ABOVE_ZERO = ("atoms", "density", "halo-width", "rebuild-every", "atom-ns", "bandwidth", "node-bandwidth")


def amount(text: str) -> float:
    return 0.0 if float(text) == 0 else positive(text)


def whole(text: str) -> float:
    return positive(str(int(text)))


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("reports", type=Path, nargs="*", metavar="REPORT", help="of slabmd bench on a GPU")
    parser.add_argument("--scaling", choices=("strong", "weak"), default="strong", help="default: strong")
    parser.add_argument("--grid", choices=GRID_CHOICES, default="auto", help="as for sweep")
    parser.add_argument("--workload", help="only this one of the reports' workloads")
    for name, (meaning, assumed) in INPUTS.items():
        text = meaning if assumed is None else f"{meaning} (assumed: {assumed})"
        kind = whole if name == "gpus-per-node" else positive if name in ABOVE_ZERO else amount
        parser.add_argument(f"--{name}", dest=name, type=kind, metavar="X", help=text)


@dataclass(frozen=True)
class Job:
    """A box on a grid of GPUs, which fill the nodes in the order of their ranks. Times are microseconds."""

    inputs: dict[str, float]
    edges: list[float]
    grid: Grid

    @property
    def gpus(self) -> int:
        return math.prod(self.grid)

    @property
    def atoms(self) -> float:
        return self.inputs["density"] * math.prod(self.edges)

    @property
    def on_one_node(self) -> bool:
        """The GPUs then signal each other, and need no courier."""
        return self.gpus <= self.inputs["gpus-per-node"]

    @cached_property
    def imports(self) -> dict[Grid, float]:
        """Atoms, from each neighbour."""
        pieces = halo_pieces(self.edges, self.inputs["halo-width"], self.grid)
        return {offset: self.inputs["density"] * volume for offset, volume in pieces.items()}

    def send(self, messages: Any, size: Any, within_node: bool) -> Any:
        """So many messages at once, of so many bytes in all. One kernel stores all those within a node."""
        if within_node:
            time = self.inputs["node-latency-us"] + size / (1e3 * self.inputs["node-bandwidth"])
        else:
            overhead = self.inputs["latency-us"] + (messages - 1) * self.inputs["message-us"]
            per_byte = (1 / self.inputs["bandwidth"] + self.inputs["staging-ns"]) / 1e3
            time = self.inputs["courier-us"] + overhead + size * per_byte
        return np.where(messages > 0, time, 0)

    def halo_exchange(self, atom_bytes: int, between_nodes: int | None = None) -> float:
        """For the rank that waits longest. The node's links and the network work side by side."""
        ranks, per_node = np.arange(self.gpus), self.inputs["gpus-per-node"]
        places = np.unravel_index(ranks, self.grid, order="F")
        messages, atoms = np.zeros((2, 2, self.gpus))
        for offset, count in self.imports.items():
            moved = tuple(place + shift for place, shift in zip(places, offset, strict=True))
            source = np.ravel_multi_index(moved, self.grid, mode="wrap", order="F")
            is_near = (source // per_node == ranks // per_node).astype(int)
            messages[is_near, ranks] += 1
            atoms[is_near, ranks] += count
        sizes = between_nodes or atom_bytes, atom_bytes
        return max(float(self.send(messages[n], sizes[n] * atoms[n], bool(n)).max()) for n in (0, 1))

    def reduction(self) -> float:
        if self.on_one_node:
            return self.inputs["node-latency-us"] * (self.gpus > 1)
        return self.inputs["courier-us"] + self.inputs["latency-us"] * math.ceil(math.log2(self.gpus))

    @cached_property
    def points(self) -> list[int]:
        """Of the PME grid."""
        return [math.ceil(edge / self.inputs["grid-spacing"] - 1e-9) for edge in self.edges]

    def shares(self, axis: int) -> Any:
        """Where each rank's planes (axis 2) or slices (axis 1) begin, and where the last one's end."""
        return self.points[axis] * np.arange(self.gpus + 1) // self.gpus

    def grid_exchange(self, sizes: Callable[[Any, Any], Any]) -> float:
        """For the rank that sends or gets most, if `sizes` gives the bytes from some ranks to others."""
        others, per_node = np.arange(self.gpus), self.inputs["gpus-per-node"]
        ranks = np.unique(np.linspace(0, self.gpus - 1, MOST_RANKS_LOOKED_AT).round().astype(int))[:, None]
        is_near = ranks // per_node == others // per_node
        longest = 0.0
        for size, near in itertools.product((sizes(ranks, others), sizes(others, ranks)), (True, False)):
            part = size * (is_near == near) * (ranks != others)
            longest = max(longest, float(self.send((part > 0).sum(1), part.sum(1), near).max()))
        return longest

    def brick_bytes(self, block_rank: Any, plane_rank: Any) -> Any:
        """Blocks and planes are both in the order of z, so on a few nodes most of these stay within one."""
        block = [count / ranks for count, ranks in zip(self.points, self.grid, strict=True)]
        brick = [min(own + BRICK_MARGIN, count) for own, count in zip(block, self.points, strict=True)]
        low = block_rank // (self.grid[0] * self.grid[1]) * block[2] - BRICK_MARGIN / 2
        first, end = self.shares(2)[plane_rank], self.shares(2)[plane_rank + 1]
        planes = sum(
            np.maximum(0, np.minimum(low + brick[2], end + image) - np.maximum(low, first + image))
            for image in (-self.points[2], 0, self.points[2])
        )
        return GRID_BYTES * brick[0] * brick[1] * planes

    def transpose_bytes(self, plane_rank: Any, slice_rank: Any) -> Any:
        rows = np.diff(self.shares(2))[plane_rank] * np.diff(self.shares(1))[slice_rank]
        return GRID_BYTES * self.points[0] * rows

    def pme_exchanges(self) -> float:
        """From each block's brick of the mesh to whole z-planes, from those to y-slices, and back."""
        return 2 * (self.grid_exchange(self.brick_bytes) + self.grid_exchange(self.transpose_bytes))

    def step(self) -> dict[str, float]:
        """By part."""
        inputs = self.inputs
        work = inputs["atom-ns"] * self.atoms / self.gpus / 1e3
        packing = inputs["node-pack-us" if self.on_one_node else "pack-us"]
        packing += inputs["pack-ns"] * sum(self.imports.values()) / 1e3
        # Coordinates travel behind part of the work; nothing hides the forces.
        export = max(0, self.halo_exchange(COORDINATE_BYTES) - inputs["overlap"] * work)
        forces = self.halo_exchange(FORCE_BYTES, NARROWED_FORCE_BYTES)
        # A rebuild migrates a few atoms, imports whole ones, and adds up its count of the bonded terms.
        rebuild = self.halo_exchange(0) + self.halo_exchange(ATOM_BYTES) + self.reduction()
        return {
            "compute": inputs["step-us"] + work,
            "packing": packing * (self.gpus > 1),
            "messages": export + forces + rebuild / inputs["rebuild-every"],
            "reduction": self.reduction(),
        } | ({"transposes": self.pme_exchanges()} if inputs["grid-spacing"] else {})


def make_job(inputs: dict[str, float], gpus: int, weak: bool, choice: str) -> Job:
    """As `slabmd bench` would: one cube under strong scaling, and a cube for each GPU under weak scaling."""
    cube = [(inputs["atoms"] / inputs["density"]) ** (1 / 3)] * 3
    grid = (1, 1, gpus) if choice == "slabs" else squarest_grid(gpus)
    if weak:
        return Job(inputs, [edge * count for edge, count in zip(cube, grid, strict=True)], grid)
    return Job(inputs, cube, automatic_grid(cube, inputs["halo-width"], gpus) if choice == "auto" else grid)


def fit(points: list[tuple[float, float]], fixed: float) -> tuple[float | None, float]:
    """Microseconds = fixed + nanoseconds * size. One size alone cannot tell the fixed part."""
    sizes, times = np.array(points).T
    found = None
    if sizes.max() > 1.5 * sizes.min():
        fixed = found = max(0.0, float(np.polyfit(sizes, times, 1, w=1 / times)[1]))
    return found, max(0.0, 1e3 * float(np.mean(times - fixed) / np.mean(sizes)))


def spans_nodes(run: Report) -> bool:
    return len({domain["host"] for domain in run["domains"]}) > 1


def measured_inputs(runs: list[Report], known: dict[str, float]) -> dict[str, float | None]:
    """The system is the largest that was run."""
    if any(run["backend"] != "cuda" or run["verdict"] != "pass" for run in runs):
        raise UserError("the model takes only reports that passed on a GPU")
    if not runs:
        return {}
    check_same_machine(runs)
    largest = max(runs, key=lambda run: (run["atoms"], run["ranks"]))
    volume = math.prod(largest["box"]["edges"])
    found = {"atoms": largest["atoms"], "density": largest["atoms"] / volume}
    found["halo-width"] = largest["halo_width"]
    found["rebuild-every"] = largest["performance"]["timed_steps"] / max(1, largest["rebuilds"])
    if "pme" in largest:
        found["grid-spacing"] = (volume / math.prod(largest["pme"]["grid"])) ** (1 / 3)

    alone = []
    packing: dict[str, list[tuple[float, float]]] = {"node-pack-us": [], "pack-us": []}
    for run in runs:
        performance = run["performance"]
        if run["ranks"] == 1:
            alone.append((run["atoms"], 1e3 * performance["ms_per_step"]))
        elif run["ranks_per_device"] == 1:  # ranks that take turns on a card would count their waiting too
            seconds = run["timers"]["pack"]["min"] + run["timers"]["unpack"]["min"]
            halo = sum(domain["halo_atoms"] for domain in run["domains"]) / run["ranks"]
            name = "pack-us" if spans_nodes(run) else "node-pack-us"
            packing[name].append((halo, 1e6 * seconds / performance["timed_steps"]))
    if alone:
        found["step-us"], found["atom-ns"] = fit(alone, known["step-us"])
    for name, points in packing.items():
        if points:
            found[name], found["pack-ns"] = fit(points, known[name])
    return found


def measured_links(reports: list[Report]) -> dict[str, float]:
    """The medians of bench --links. Between nodes, those include the courier and its copies."""
    links = [link for report in reports if report["backend"] == "cuda" for link in report.get("links", [])]
    found: dict[str, float] = {}
    for kind, prefix in ("ipc", "node-"), ("between nodes", ""):
        if own := [link for link in links if link["kind"] == kind]:
            found[f"{prefix}latency-us"] = float(np.median([link["latency_us"] for link in own]))
            found[f"{prefix}bandwidth"] = 1e-9 * float(np.median([link["bytes_per_second"] for link in own]))
    return found | ({"courier-us": 0.0, "staging-ns": 0.0} if "bandwidth" in found else {})


def gather_inputs(
    runs: list[Report], links: dict[str, float], options: argparse.Namespace
) -> dict[str, float]:
    """Prints each input with where it came from."""
    given = {name: vars(options)[name] for name in INPUTS if vars(options)[name] is not None}
    assumed = {name: value for name, (_, value) in INPUTS.items() if value is not None}
    found = measured_inputs(runs, assumed | given)
    measured = {name: value for name, value in found.items() if value is not None} | links
    inputs = assumed | measured | given
    if missing := [f"--{name}" for name in INPUTS if name not in inputs]:
        raise UserError(f"the model needs a one-GPU report of slabmd bench, or {', '.join(missing)}")
    if not inputs["atom-ns"]:
        raise UserError("the measured step is no longer than its fixed cost: give a smaller --step-us")
    for name, (meaning, _) in INPUTS.items():
        source = "given" if name in given else "from the reports" if name in measured else "ASSUMED"
        print(f"  --{name:17}{inputs[name]:<11.4g}{source:18}{meaning}")
    print()
    return inputs


def tabulate(inputs: dict[str, float], options: argparse.Namespace) -> list[tuple[int, float, float]]:
    weak = options.scaling == "weak"
    rows = []
    curve: list[tuple[int, float, float]] = []
    for gpus in sorted({1, *options.ranks}):
        job = make_job(inputs, gpus, weak, options.grid)
        parts = job.step()
        speed = job.atoms / sum(parts.values())
        one_speed = curve[0][1] if curve else speed
        curve.append((gpus, speed, speed / one_speed / gpus))
        row = {"GPUs": str(gpus), "grid": grid_name(job.grid), "atoms/GPU": f"{job.atoms / gpus:,.0f}"}
        row["neighbours"] = str(len(job.imports))
        row["halo/home"] = f"{sum(job.imports.values()) * gpus / job.atoms:.2f}"
        row.update({name: f"{time:.0f}" for name, time in parts.items()})
        row["modelled us/step"] = f"{sum(parts.values()):.0f}"
        row["speed-up"], row["efficiency"] = f"{speed / one_speed:.1f}", f"{curve[-1][2]:.0%}"
        rows.append(row)
    print_table(rows)

    wasteful = [gpus for gpus, _, efficiency in curve if efficiency < 0.5]
    fastest = max(curve, key=lambda point: point[1])
    print(
        "\nModelled: efficiency", f"is below 50% from {wasteful[0]} GPUs." if wasteful else "stays above 50%."
    )
    if not weak:
        print(f"Of these counts {fastest[0]} is the fastest, at {fastest[1] / one_speed:.1f} times one GPU.")
    return curve


def show(workloads: dict[str, list[Report]], links: dict[str, float], options: argparse.Namespace) -> None:
    if options.workload:
        if options.workload not in workloads:
            raise UserError(f"no report has the workload {options.workload}")
        workloads = {options.workload: workloads[options.workload]}
    curves = {}
    for name, runs in (workloads or {"system": []}).items():
        print(f"\n{harmless(name)}: MODELLED {options.scaling} scaling, not measured\n")
        inputs = gather_inputs(runs, links, options)
        label = f"{name}, {inputs['atoms']:,.0f} atoms" + " a GPU" * (options.scaling == "weak")
        curves[label] = tabulate(inputs, options)
    print("\nLeft out: load imbalance, network contention, system noise, and listing the halo's atoms.")
    if options.plot:
        plot_scaling(curves, "GPUs", f"MODELLED {options.scaling} scaling, not measured", options.plot)
