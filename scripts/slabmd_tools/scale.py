"""Runs `slabmd bench` on several rank counts, and turns its reports into an efficiency table and a plot."""

from __future__ import annotations

import argparse
import shlex
import subprocess
import sys
from pathlib import Path

from slabmd_tools import scale_compare, scale_model
from slabmd_tools.common import (
    MARK,
    PICTURES,
    WAITING_PHASES,
    Output,
    Parser,
    Report,
    add_overwrite_option,
    check_ending,
    check_same_machine,
    find_launcher,
    find_slabmd,
    harmless,
    is_from_each,
    print_table,
    read_report,
)
from slabmd_tools.grids import GRID_CHOICES, grid_name, squarest_grid
from slabmd_tools.launch import BAD_INPUT, MACHINE_FAILED, UserError, fail
from slabmd_tools.style import plot_scaling

UNSOUND = 3
# Columns for the rank that has most: of what it hands to MPI in a step, and of its device's memory.
GROWTH = {
    "messages": ("mpi_messages_per_step", 1),
    "kB": ("mpi_bytes_per_step", 1e-3),
    "MB held": ("device_bytes", 1e-6),
}
EXAMPLES = """examples:
  slabmd-scale sweep --ranks 1,2,4,8 -o strong
  slabmd-scale sweep --ranks 4,8,16 --launcher srun --scaling weak -o weak -- lj --atoms 256000
  slabmd-scale sweep --ranks 1,8,27,64 --scaling weak -o protein -- protein.h5
  slabmd-scale compare last-month.json today.json --threshold 3
  slabmd-scale table strong/*.json --plot strong.png
  slabmd-scale model small.json large.json --atoms 32e6 --bandwidth 25 --plot model.png

Each command has its own --help. If a workload fails, it gets no speed and the exit status is 3."""


def counts(text: str) -> list[int]:
    numbers = sorted({int(word) for word in text.split(",")})
    if numbers[0] < 1:
        raise ValueError(text)
    return numbers


def parse(words: list[str]) -> argparse.Namespace:
    parser = Parser(description="Measures, compares or models the speed of slabmd.", epilog=EXAMPLES)
    commands = parser.add_subparsers(dest="command", required=True)

    sweep = commands.add_parser(
        "sweep",
        help="run slabmd bench on each rank count",
        epilog="Words after -- go to slabmd bench: workloads, system files, --atoms, --backend and so on.\n"
        "SLABMD in the environment names the program.",
    )
    sweep.add_argument("--ranks", type=counts, required=True, metavar="1,2,4", help="the rank counts")
    sweep.add_argument("--scaling", choices=("strong", "weak"), default="strong", help="default: strong")
    sweep.add_argument(
        "--grid",
        choices=GRID_CHOICES,
        default="auto",
        help="slabmd's own choice (the default), z-slabs, or the grid that is nearest to a cube",
    )
    sweep.add_argument("--launcher", metavar="WORDS", help="default: $MPIRUN, srun in a Slurm job, or mpirun")
    sweep.add_argument(
        "--no-expect",
        action="store_true",
        help="do not compare checksums between rank counts",
    )
    sweep.add_argument(
        "-o", "--output", type=Path, default=Path("scaling"), metavar="FOLDER", help="default: scaling"
    )

    table = commands.add_parser("table", help="the same table, from bench reports that exist")
    table.add_argument("reports", type=Path, nargs="+", metavar="REPORT")

    compare = commands.add_parser(
        "compare", help="two machines or two dates, side by side", description=scale_compare.DESCRIPTION
    )
    scale_compare.add_options(compare)

    model = commands.add_parser(
        "model", help="estimate many GPUs from one", description=scale_model.DESCRIPTION
    )
    model.add_argument(
        "--ranks", type=counts, default=[8 << n for n in range(7)], help="default: 8,16,...,512"
    )
    scale_model.add_options(model)
    for command in (table, model):
        command.add_argument("--plot", type=Path, metavar="FILE.png", help="draw it too")
    for command in (sweep, table, compare, model):
        add_overwrite_option(command)

    split = words.index("--") if "--" in words and words[0] == "sweep" else len(words)
    options = parser.parse_args(words[:split])
    options.bench = words[split + 1 :]
    for word in options.bench:
        if word.split("=")[0] in ("--scaling", "--report", "--expect"):
            raise UserError(f"slabmd-scale sets bench's {word} itself")
        if word == "--each":
            raise UserError("with --each the ranks do not share the work, so there is no scaling to measure")
    return options


def run_bench(command: list[str], report: Output, log: Output) -> int:
    """Gives the status. An older report and log are replaced only if there is a new result."""
    shown = harmless(shlex.join([*command, "--report", str(report.path)]))
    print(shown, file=sys.stderr, flush=True)
    with log.writing() as new_log, report.writing() as new_report:
        done = subprocess.run(
            [*command, "--report", str(new_report)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            check=False,
        )
        if done.returncode not in (0, UNSOUND) or not new_report.exists():
            sys.stderr.write(done.stdout.decode(errors="replace"))
            raise subprocess.CalledProcessError(done.returncode, command)
        new_log.write_bytes(f"{MARK}-scale: {shown}\n".encode() + done.stdout)
    return done.returncode


def run_sweep(options: argparse.Namespace) -> int:
    """The fewest ranks go first, and the others must end on the same bits."""
    launcher, slabmd = find_launcher(options.launcher), find_slabmd()
    try:
        options.output.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UserError(f"cannot make the folder {options.output}: {error.strerror}") from None

    def output(ending: str, kind: str) -> Output:
        return Output(options.output / f"{options.scaling}{ending}", kind, options.overwrite, named=False)

    plot = output(".png", "picture")
    files = {
        ranks: (output(f"-{ranks}.json", "report"), output(f"-{ranks}.log", "log")) for ranks in options.ranks
    }
    expect: list[str] = []
    paths: list[Path] = []
    for ranks, (report, log) in files.items():
        command = [*launcher, "-n", str(ranks), slabmd, "bench", *options.bench, *expect]
        if options.grid != "auto":
            command += [
                "--grid",
                grid_name((1, 1, ranks) if options.grid == "slabs" else squarest_grid(ranks)),
            ]
        try:
            status = run_bench([*command, "--scaling", options.scaling], report, log)
        except subprocess.CalledProcessError as error:
            kept = f"; `slabmd-scale table` shows the {len(paths)} finished reports" if paths else ""
            message = f"bench on {ranks} ranks ended with status {error.returncode} and no result{kept}"
            fail(message, BAD_INPUT if error.returncode == BAD_INPUT else MACHINE_FAILED)
        paths.append(report.path)
        if options.scaling == "strong" and not options.no_expect and not expect and status == 0:
            expect = ["--expect", read_report(report.path)["checksum"]]
    return show(runs_of([read_bench_report(path) for path in paths]), plot)


def read_bench_report(path: Path) -> Report:
    report = read_report(path)
    if "workloads" not in report:
        raise UserError(f"{path} is not a report of slabmd bench")
    if is_from_each(report):
        raise UserError(f"{path} is from bench --each, whose ranks do not share the work")
    return report


def runs_of(reports: list[Report]) -> dict[str, list[Report]]:
    """For each workload its runs, by rank count, each with the machine's keys too."""
    runs: dict[str, list[Report]] = {}
    for report in reports:
        for workload in report["workloads"]:
            runs.setdefault(workload["name"], []).append({**report, **workload})
    return {name: sorted(found, key=lambda run: run["ranks"]) for name, found in runs.items()}


def check_comparable(name: str, runs: list[Report]) -> None:
    check_same_machine(runs)
    if len({run["scaling"] for run in runs}) > 1:
        raise UserError(f"the reports of {name} differ in their scaling, so they make no scaling curve")
    if any(run["settings"]["balance"] != runs[0]["settings"]["balance"] for run in runs):
        raise UserError(
            f"the reports of {name} differ in their load balancing, so they make no scaling curve"
        )
    passed = [run for run in runs if run["verdict"] == "pass"]
    if len({run["atoms"] / (run["ranks"] if run["scaling"] == "weak" else 1) for run in passed}) > 1:
        raise UserError(f"the reports of {name} are of different sizes, so they make no scaling curve")


def tabulate(name: str, runs: list[Report]) -> list[tuple[int, float, float]]:
    """Prints one workload's table, and returns its curve. Ranks that share a GPU stay off the curve."""
    curve: list[tuple[int, float, float]] = []
    rows = []
    for run in runs:
        ranks = run["ranks"]
        row = dict.fromkeys(
            ("ranks", "grid", "atoms", "ms/step", "M atom-steps/s", "speed-up", "efficiency"), "-"
        )
        row |= dict.fromkeys(("halo/home", "waiting", *GROWTH), "-")
        row |= {"ranks": str(ranks), "verdict": run["verdict"].upper()}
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
        row["grid"] = grid_name(run.get("grid", (1, 1, ranks)))
        row["M atom-steps/s"], row["waiting"] = f"{speed:.4g}", f"{waiting:.0%}"
        row["halo/home"] = f"{sum(domain['halo_atoms'] for domain in run['domains']) / run['atoms']:.2f}"
        for column, (key, scale) in GROWTH.items():
            if key in run["domains"][0]:
                row[column] = f"{scale * max(domain[key] for domain in run['domains']):.1f}"
        if run["ranks_per_device"] > 1:
            row["speed-up"] = row["efficiency"] = "shared GPU"
            continue
        first_ranks, first_speed = curve[0][:2] if curve else (ranks, speed)
        curve.append((ranks, speed, speed / first_speed * first_ranks / ranks))
        row["speed-up"], row["efficiency"] = f"{speed / first_speed:.2f}", f"{curve[-1][2]:.0%}"

    first = runs[0]
    heading = f"{name}: measured {first['scaling']} scaling, {first['backend']} on {first['device']}"
    print(f"\n{harmless(heading)}\n")
    print_table(rows)
    if any(run["ranks_per_device"] > 1 for run in runs):
        print("\nRanks that share a GPU take turns on it: those rows say nothing about several GPUs.")
    return curve


def show(workloads: dict[str, list[Report]], plot: Output | None) -> int:
    if not workloads:
        raise UserError("the reports have only links, and no workload")
    for name, runs in workloads.items():
        check_comparable(name, runs)
    everything = [run for runs in workloads.values() for run in runs]
    if plot:  # it has one title for all curves
        check_same_machine(everything)
        if len({run["scaling"] for run in everything}) > 1:
            raise UserError("one plot cannot show strong and weak scaling")
    curves = {name: curve for name, runs in workloads.items() if (curve := tabulate(name, runs))}
    print("\nSpeed-up and efficiency are relative to the first row that has them.")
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
        return run_sweep(options)
    if options.command == "compare":
        return 0 if scale_compare.compare(options.old, options.new, options.threshold) else UNSOUND
    if options.plot:
        check_ending(options.plot, PICTURES)
        options.plot = Output(options.plot, "picture", options.overwrite, options.reports)
    reports = [read_bench_report(path) for path in options.reports]
    if options.command == "table":
        return show(runs_of(reports), options.plot)
    scale_model.show(runs_of(reports), scale_model.measured_links(reports), options)
    return 0
