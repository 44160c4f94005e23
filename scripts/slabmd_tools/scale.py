"""Runs `slabmd bench` on several rank counts, and turns its reports into an efficiency table and a plot."""

from __future__ import annotations

import argparse
import shlex
import subprocess
import sys
from pathlib import Path

from slabmd_tools import scale_model
from slabmd_tools.common import (
    PICTURES,
    WAITING_PHASES,
    Parser,
    Report,
    check_output,
    find_launcher,
    find_slabmd,
    print_table,
    read_report,
)
from slabmd_tools.launch import BAD_INPUT, MACHINE_FAILED, UserError, fail
from slabmd_tools.style import plot_scaling

UNSOUND = 3
EXAMPLES = """examples:
  slabmd-scale sweep --ranks 1,2,4,8 -o strong
  slabmd-scale sweep --ranks 4,8,16 --launcher srun --scaling weak -o weak -- lj --atoms 256000
  slabmd-scale table strong/*.json --plot strong.png
  slabmd-scale model small.json large.json --atoms 32e6 --bandwidth 25 --plot model.png

Each command has its own --help. If a workload fails, it gets no speed and the exit status is 3."""


def counts(text: str) -> list[int]:
    numbers = sorted({int(word) for word in text.split(",")})
    if numbers[0] < 1:
        raise ValueError(text)
    return numbers


def parse(words: list[str]) -> argparse.Namespace:
    parser = Parser(description="Measures or models how slabmd scales.", epilog=EXAMPLES)
    commands = parser.add_subparsers(dest="command", required=True)

    sweep = commands.add_parser(
        "sweep",
        help="run slabmd bench on each rank count",
        epilog="Words after -- go to slabmd bench: workloads, --atoms, --steps, --backend and so on.\n"
        "SLABMD in the environment names the program.",
    )
    sweep.add_argument("--ranks", type=counts, required=True, metavar="1,2,4", help="the rank counts")
    sweep.add_argument("--scaling", choices=("strong", "weak"), default="strong", help="default: strong")
    sweep.add_argument("--launcher", metavar="WORDS", help="default: $MPIRUN, srun in a Slurm job, or mpirun")
    sweep.add_argument(
        "--no-expect",
        action="store_true",
        help="do not compare checksums between rank counts; water is then timed without --reproducible",
    )
    sweep.add_argument(
        "-o", "--output", type=Path, default=Path("scaling"), metavar="FOLDER", help="default: scaling"
    )

    table = commands.add_parser("table", help="the same table, from bench reports that exist")
    table.add_argument("reports", type=Path, nargs="+", metavar="REPORT")

    model = commands.add_parser(
        "model", help="estimate many GPUs from one", description=scale_model.DESCRIPTION
    )
    model.add_argument(
        "--ranks", type=counts, default=[8 << n for n in range(7)], help="default: 8,16,...,512"
    )
    scale_model.add_options(model)
    for command in (table, model):
        command.add_argument("--plot", type=Path, metavar="FILE.png", help="draw it too")

    split = words.index("--") if "--" in words and words[0] == "sweep" else len(words)
    options = parser.parse_args(words[:split])
    options.bench = words[split + 1 :]
    for word in options.bench:
        if word.split("=")[0] in ("--scaling", "--report", "--expect"):
            raise UserError(f"slabmd-scale sets bench's {word} itself")
    return options


def run_sweep(options: argparse.Namespace) -> list[Path]:
    """The fewest ranks go first, and the others must end on the same bits."""
    launcher, slabmd = find_launcher(options.launcher), find_slabmd()
    options.output.mkdir(parents=True, exist_ok=True)
    # --expect implies --reproducible, which costs time under PME, so the first run must pay for it too.
    compare = options.scaling == "strong" and not options.no_expect
    check = ["--reproducible"] if compare else []
    paths: list[Path] = []
    for ranks in options.ranks:
        path = options.output / f"{options.scaling}-{ranks}.json"
        log = path.with_suffix(".log")
        command = [*launcher, "-n", str(ranks), slabmd, "bench", *options.bench, *check]
        command += ["--scaling", options.scaling, "--report", str(path)]
        print(shlex.join(command), file=sys.stderr, flush=True)
        path.unlink(missing_ok=True)
        with log.open("w") as output:
            status = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=output, check=False).returncode
        if status not in (0, UNSOUND) or not path.exists():
            kept = f"; `slabmd-scale table` shows the {len(paths)} finished reports" if paths else ""
            message = f"bench on {ranks} ranks ended with status {status} and no result, see {log}{kept}"
            fail(message, BAD_INPUT if status == BAD_INPUT else MACHINE_FAILED)
        paths.append(path)
        if compare and "--expect" not in check and status == 0:
            check = ["--expect", read_report(path)["checksum"]]
    return paths


def read_runs(paths: list[Path]) -> dict[str, list[Report]]:
    """For each workload its runs, by rank count, each with the machine's keys too."""
    runs: dict[str, list[Report]] = {}
    for path in paths:
        report = read_report(path)
        if "workloads" not in report:
            raise UserError(f"{path} is not a report of slabmd bench")
        for workload in report["workloads"]:
            runs.setdefault(workload["name"], []).append({**report, **workload})
    return {name: sorted(found, key=lambda run: run["ranks"]) for name, found in runs.items()}


def check_comparable(name: str, runs: list[Report]) -> None:
    for key in ("scaling", "backend", "device"):
        if len({run[key] for run in runs}) > 1:
            raise UserError(f"the reports of {name} differ in their {key}, so they make no scaling curve")
    passed = [run for run in runs if run["verdict"] == "pass"]
    if len({run["atoms"] / (run["ranks"] if run["scaling"] == "weak" else 1) for run in passed}) > 1:
        raise UserError(f"the reports of {name} are of different sizes, so they make no scaling curve")


def tabulate(name: str, runs: list[Report]) -> list[tuple[int, float, float]]:
    """Prints one workload's table, and returns its curve. Ranks that share a GPU stay off the curve."""
    curve: list[tuple[int, float, float]] = []
    rows = []
    for run in runs:
        ranks = run["ranks"]
        row = dict.fromkeys(("ranks", "atoms", "ms/step", "M atom-steps/s", "speed-up", "efficiency"), "-")
        row.update({"ranks": str(ranks), "halo/home": "-", "waiting": "-", "verdict": run["verdict"].upper()})
        row["same bits"] = {"pass": "yes", "fail": "NO"}.get(
            run["checks"].get("expect", {}).get("result"), "-"
        )
        rows.append(row)
        if run["verdict"] != "pass":
            continue
        performance = run["performance"]
        speed = performance["atom_steps_per_second"] / 1e6
        waiting = sum(run["timers"][phase]["mean"] for phase in WAITING_PHASES) / performance["seconds"]
        row["atoms"], row["ms/step"] = f"{run['atoms']:,}", f"{performance['ms_per_step']:.4g}"
        row["M atom-steps/s"], row["waiting"] = f"{speed:.4g}", f"{waiting:.0%}"
        row["halo/home"] = f"{sum(domain['halo_atoms'] for domain in run['domains']) / run['atoms']:.2f}"
        if run["ranks_per_device"] > 1:
            row["speed-up"] = row["efficiency"] = "shared GPU"
            continue
        first_ranks, first_speed = curve[0][:2] if curve else (ranks, speed)
        curve.append((ranks, speed, speed / first_speed * first_ranks / ranks))
        row["speed-up"], row["efficiency"] = f"{speed / first_speed:.2f}", f"{curve[-1][2]:.0%}"

    first = runs[0]
    exact = ", with --reproducible" if "pme" in first and first["settings"]["reproducible"] else ""
    print(f"\n{name}: measured {first['scaling']} scaling, {first['backend']} on {first['device']}{exact}\n")
    print_table(rows)
    if any(run["ranks_per_device"] > 1 for run in runs):
        print("\nRanks that share a GPU take turns on it: those rows say nothing about several GPUs.")
    return curve


def show(workloads: dict[str, list[Report]], plot: Path | None) -> int:
    for name, runs in workloads.items():
        check_comparable(name, runs)
    curves = {name: curve for name, runs in workloads.items() if (curve := tabulate(name, runs))}
    print("\nSpeed-up and efficiency are relative to the first row that has them.")
    everything = [run for runs in workloads.values() for run in runs]
    if plot and any(len(curve) > 1 for curve in curves.values()):
        first = everything[0]
        unit = "GPUs" if first["backend"] == "cuda" else "ranks"
        plot_scaling(curves, unit, f"Measured {first['scaling']} scaling on {first['device']}", plot)
    elif plot:
        print("There is no plot: it takes two rows with an efficiency.")
    return 0 if all(run["verdict"] == "pass" for run in everything) else UNSOUND


def main() -> int:
    options = parse(sys.argv[1:])
    if options.command == "sweep":
        return show(read_runs(run_sweep(options)), options.output / f"{options.scaling}.png")
    if options.plot:
        check_output(options.plot, PICTURES, options.reports)
    if options.command == "table":
        return show(read_runs(options.reports), options.plot)
    scale_model.show(read_runs(options.reports), options)
    return 0
