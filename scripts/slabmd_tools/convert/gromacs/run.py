"""What an .mdp asks of a run, or without one the options."""

from __future__ import annotations

import argparse
import math
from dataclasses import dataclass, field
from pathlib import Path
from statistics import NormalDist
from typing import Any

import numpy as np

from ..conventions import Convention
from ..findings import Findings
from ..limits import MAX_STEPS
from ..molecular import choose
from ..outputs import Request, output_settings
from ..protocol import Protocol
from ..protocol_checks import padded_lengths
from ..seeds import joined_seed, new_seed
from ..stage import Stage, minimization
from ..system import COULOMB_CONSTANT, Floats
from .barostat import read_barostat
from .mdp import Mdp
from .thermostats import Coupling, read_coupling
from .walls import open_box

CONDUCTOR = 1e20  # a dielectric constant that is infinite to double precision
SHIFTS = ("Potential-shift", "Potential-shift-Verlet")
SWITCHES = {"Potential-switch": "switch", "Force-switch": "gromacs_force_switch"}
MESHES = ("PME", "P3M-AD", "Ewald")
COULOMB_TYPES = ("Cut-off", "Reaction-Field", "Reaction-Field-zero", *MESHES)
MINIMISERS = ("steep", "cg", "l-bfgs")
FRAMES = {"nstxout": "position", "nstxout-compressed": "position", "nstvout": "velocity", "nstfout": "force"}
NEW_SEED = -1
LOWEST_ORDER, HIGHEST_ORDER = 4, 6  # of slabmd's splines


@dataclass
class Run:
    mdp: Mdp | None = None
    defines: dict[str, str] = field(default_factory=dict)
    folders: list[Path] = field(default_factory=list)
    constraints: str = "none"  # as in an .mdp
    rigid_water: bool = False  # also where the topology has no [ settles ]
    lj_cutoff: float = 1.0
    lj: dict[str, Any] = field(default_factory=dict)
    coulomb: dict[str, Any] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    coupling: Coupling = field(default_factory=Coupling)
    protocol: Protocol = field(default_factory=Protocol)
    start_temperature: float | None = None  # of velocities that are to be drawn
    stage: Stage = field(default_factory=Stage)


def read_run(path: Path | None, lengths: Floats, options: argparse.Namespace, findings: Findings) -> Run:
    """Without an .mdp, choose_cutoffs() must follow once the force field is known."""
    run = from_mdp(Mdp(path, findings), lengths, options) if path else Run(rigid_water=True)
    run.defines |= macros(options.define or [])
    run.folders += [folder.absolute() for folder in options.include or []]
    if options.constraints == "none":
        run.defines.setdefault("FLEXIBLE", "")
    if options.constraints:
        run.rigid_water = options.constraints != "none"
    return run


def macros(words: list[str]) -> dict[str, str]:
    return {name: value for name, _, value in (word.partition("=") for word in words)}


def bonds_to_constrain(option: str) -> str:
    return "none" if option == "water" else option


def choose_cutoffs(
    run: Run, options: argparse.Namespace, convention: Convention, top: Path, findings: Findings
) -> None:
    choices = choose(options, convention, top, findings, force_switch="gromacs_force_switch")
    run.constraints = bonds_to_constrain(choices.constraints)
    run.lj_cutoff, run.lj = choices.cutoff, choices.lennard_jones(np.zeros(0), np.zeros(0)).attributes
    run.coulomb = choices.electrostatics()


def from_mdp(mdp: Mdp, lengths: Floats, options: argparse.Namespace) -> Run:
    if options.cutoff:
        mdp.override("--cutoff", {"rvdw": options.cutoff, "rcoulomb": options.cutoff})
    if start := options.switch or options.force_switch:
        option, modifier = (
            ("--switch", "Potential-switch") if options.switch else ("--force-switch", "Force-switch")
        )
        mdp.override(option, {"vdwtype": "Cut-off", "vdw-modifier": modifier, "rvdw-switch": start})
    if options.coulomb:
        mdp.override("--coulomb", {"coulombtype": options.coulomb})
    if options.constraints:
        mdp.override("--constraints", {"constraints": bonds_to_constrain(options.constraints)})

    run = Run(mdp, defines=macros(mdp.flags("define", "-D")))
    run.folders = [Path(name) for name in mdp.flags("include", "-I")]
    run.folders += [folder.absolute() for folder in run.folders]
    run.constraints = mdp.choice("constraints", "none", "h-bonds", "all-bonds", "h-angles", "all-angles")
    read_lennard_jones(mdp, run)
    run.protocol = open_box(mdp, lengths[2], has_mesh=mdp.choice("coulombtype", *COULOMB_TYPES) in MESHES)
    cutoff = max(run.lj_cutoff, mdp.number("rcoulomb", positive=True))
    run.coulomb = read_coulomb(mdp, padded_lengths(lengths, run.protocol, cutoff))
    read_steps(mdp, run)
    integrator = mdp.choice("integrator", "md", "md-vv", "md-vv-avek", "sd", *MINIMISERS)
    if integrator in MINIMISERS:  # these have no use for the keys of dynamics
        run.stage.attributes = minimization(mdp.number("emtol"), "molecular")
        mdp.notice("integrator", "becomes FIRE, with the same emtol and nsteps")
        return run
    problems = len(mdp.findings.problems)
    with mdp.findings.gathering():
        run.coupling = read_coupling(mdp, is_langevin=integrator == "sd")
        run.settings |= run.coupling.settings
    with mdp.findings.gathering():  # a thermostat that was refused has been named already
        run.settings |= read_barostat(mdp, bool(run.coupling) or len(mdp.findings.problems) > problems)
    if mdp.choice("gen-vel", "no", "yes") == "yes":
        run.start_temperature = mdp.number("gen-temp")
    read_seed(mdp, run)
    run.settings |= read_outputs(mdp)
    return run


def read_lennard_jones(mdp: Mdp, run: Run) -> None:
    run.lj_cutoff = mdp.number("rvdw", positive=True)
    modifier = mdp.choice("vdw-modifier", *SHIFTS, "None", *SWITCHES)
    older = {"Switch": "Potential-switch", "Shift": "Force-switch"}  # which grompp turns into modifiers
    modifier = older.get(mdp.choice("vdwtype", "Cut-off", *older), modifier)
    run.lj["modifier"] = SWITCHES.get(modifier, "shift" if modifier in SHIFTS else "none")
    if modifier in SWITCHES:
        run.lj["switch_distance"] = mdp.number("rvdw-switch", below=run.lj_cutoff)
    correction = mdp.choice("DispCorr", "no", "EnerPres", "Ener", "AllEnerPres", "AllEner")
    run.lj["tail"] = int(correction != "no")
    if correction.endswith("Ener"):
        run.lj["tail_pressure"] = 0


def read_coulomb(mdp: Mdp, lengths: Floats) -> dict[str, Any]:
    kind = mdp.choice("coulombtype", *COULOMB_TYPES)
    shifted = mdp.choice("coulomb-modifier", *SHIFTS, "None") in SHIFTS
    cutoff, medium = mdp.number("rcoulomb", positive=True), mdp.number("epsilon-r", positive=True)
    coulomb: dict[str, Any] = {"cutoff": cutoff}
    if medium != 1:
        coulomb["constant"] = COULOMB_CONSTANT / medium
    if kind == "Cut-off":  # shifted, this is the reaction field of a continuum just like the medium
        return coulomb | (
            {"method": "reaction_field", "dielectric": 1.0} if shifted else {"method": "cutoff"}
        )
    if kind.startswith("Reaction-Field"):
        beyond = 0 if kind.endswith("zero") else mdp.number("epsilon-rf")
        if 0 < beyond < medium:
            mdp.refuse("epsilon-rf", "is not supported, as it is below epsilon-r")
        return coulomb | {"method": "reaction_field", "dielectric": beyond / medium or CONDUCTOR}
    return coulomb | read_mesh(mdp, kind, cutoff, lengths)


def read_mesh(mdp: Mdp, kind: str, cutoff: float, lengths: Floats) -> dict[str, Any]:
    if mdp.number("epsilon-surface"):
        mdp.refuse("epsilon-surface", "is not supported (a dipole correction)")
    # The splitting solves erfc(alpha cutoff) = ewald-rtol.
    reach = -NormalDist().inv_cdf(
        max(mdp.number("ewald-rtol", positive=True, below=1) / 2, 1e-300)
    ) / math.sqrt(2)
    mesh: dict[str, Any] = {"method": "pme", "alpha": reach / cutoff}
    order = mdp.integer("pme-order", 3)
    if kind != "PME":
        mdp.notice("coulombtype", "becomes smooth PME with the same splitting")
    if kind == "Ewald" or order > HIGHEST_ORDER:  # their grids would be too coarse, so slabmd chooses one
        if kind != "Ewald":
            mdp.notice("pme-order", f"becomes {HIGHEST_ORDER}, on a grid that is as accurate as ewald-rtol")
        return mesh | {"order": HIGHEST_ORDER, "tolerance": min(max(math.exp(-(reach**2)) / 2, 1e-6), 0.1)}
    if order < LOWEST_ORDER:
        mdp.notice("pme-order", f"becomes {LOWEST_ORDER}")
    order, spacing = max(order, LOWEST_ORDER), mdp.number("fourierspacing")
    grid = [mdp.integer(f"fourier-n{axis}") for axis in "xyz"]
    if not all(grid) and not spacing:
        mdp.refuse("fourierspacing", "should be above 0")
    for axis, length in enumerate(lengths.tolist()):
        least = math.ceil(min(length / (spacing or 1) - 1e-3, 2**20))
        grid[axis] = max(grid[axis], order) if grid[axis] else fast_size(max(least, 2 * order))
    return mesh | {"order": order, "grid": grid}


def fast_size(points: int) -> int:
    """The next number with no prime factor over 7, which suits Fourier transforms."""
    while (2 * 3 * 5 * 7) ** points.bit_length() % points:
        points += 1
    return points


def read_steps(mdp: Mdp, run: Run) -> None:
    steps = mdp.integer("nsteps", -1)
    if steps > MAX_STEPS:
        mdp.refuse("nsteps", f"is over the limit of {MAX_STEPS:.0e}")
    if steps < 0:
        mdp.notice("nsteps", f"becomes {MAX_STEPS:.0e} steps; slabmd --max-time ends such a run")
    run.settings.update(dt=mdp.number("dt", positive=True), steps=MAX_STEPS if steps < 0 else steps)
    for key in ("tinit", "init-step"):
        with mdp.findings.gathering():
            if any(mdp.numbers(key)):
                mdp.notice(key, "is passed over; slabmd counts from 0")
    removes = mdp.choice("comm-mode", "Linear", "None") == "Linear"
    run.settings["remove_drift"] = int(removes and mdp.integer("nstcomm") > 0)


def read_outputs(mdp: Mdp) -> dict[str, Any]:
    """Both md.log and the energy file hold energies. Their defaults count only if neither is given."""
    given = [key for key in ("nstenergy", "nstlog") if key in mdp.places and mdp.integer(key, -1) > 0]
    requests = [Request("log", mdp.integer(key, -1)) for key in given or ("nstenergy", "nstlog")]
    for key in ("pull-nstxout", "pull-nstfout"):
        if key in mdp.places and mdp.pulls():
            requests.append(Request("log", mdp.integer(key)))
    requests += [Request("trajectory", mdp.integer(key, -1), {name}) for key, name in FRAMES.items()]
    settings = output_settings(requests, mdp.path, mdp.findings)
    if mdp.integer("nstxout-compressed", -1) > 0 >= mdp.integer("nstxout", -1):  # or all digits are asked for
        settings["trajectory_precision"] = 1 / mdp.number("compressed-x-precision", positive=True, below=1e9)
    return settings


def read_seed(mdp: Mdp, run: Run) -> None:
    """gen-seed serves the first velocities, and ld-seed the thermostat unless only gen-seed is given."""
    keys = ["gen-seed"] if run.start_temperature is not None else []
    if run.coupling and ("ld-seed" in mdp.places or not keys):
        keys.append("ld-seed")
    seeds = {key: mdp.integer(key, -(2**63)) for key in keys}
    if left_to_chance := [key for key, seed in seeds.items() if seed == NEW_SEED]:
        run.settings["seed"] = new_seed(mdp.where(left_to_chance[0]), mdp.findings)
    elif seeds:
        run.settings["seed"] = joined_seed(list(seeds.values()))
