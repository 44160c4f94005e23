"""What each command does to a Setup."""

from __future__ import annotations

from collections.abc import Callable

from . import builders, faces, fixes, flat, geometry, harmless, selections, styles
from .command import Command, plain_style
from .data import COLUMNS
from .setup import ATOMS_PER_TERM, KINDS, UNITS, Setup
from .springs import note_points
from .velocities import set_velocity

Handler = Callable[[Setup, Command], None]


def first_word_before_box(setup: Setup, command: Command, known: list[str]) -> str:
    if plain_style(command.word(0)) not in known:
        raise command.unsupported(" ".join(command.words), f"only {', '.join(known)} are")
    if setup.maybe_cell:
        raise command.error("LAMMPS allows this only before read_data or create_box")
    return plain_style(command.ends_after(1).words[0])


def units(setup: Setup, command: Command) -> None:
    setup.units = UNITS[first_word_before_box(setup, command, list(UNITS))]
    setup.time_step = setup.units.default_step


def atom_style(setup: Setup, command: Command) -> None:
    setup.atom_style = plain_style(command.word(0))  # even if refused, so that its atoms are not misread
    first_word_before_box(setup, command, list(COLUMNS))


def labelmap(setup: Setup, command: Command) -> None:
    if command.word(0) not in KINDS:
        raise command.unsupported(command.words[0])
    for start in range(1, len(command.words), 2):
        setup.cell(command).set_label(command.words[0], command.after(start))


def named_by_style(command: Command) -> Command:
    """`fix ID GROUP STYLE ...` as a command "fix STYLE" with the words GROUP ..., and likewise a compute."""
    name = f"{command.name} {plain_style(command.word(2))}"
    return Command(name, [command.words[1], *command.words[3:]], command.where)


def forget_fix(setup: Setup, identifier: str) -> None:
    old = setup.fixes.pop(identifier, None)
    if old and old.name in fixes.SOLVERS:
        setup.shaken = {}
    setup.thermometers.pop(identifier, None)
    setup.virials.discard(identifier)
    setup.discounts.pop(f"{identifier}_temp", None)


def define_fix(setup: Setup, command: Command) -> None:
    fix, identifier = named_by_style(command), command.words[0]
    forget_fix(setup, identifier)
    setup.fixes[identifier] = fix  # even if refused, so that a later unfix finds it
    if fix.name in harmless.FIXES:
        return
    if command.unresolved:
        raise command.error(command.unresolved)
    if fix.name not in fixes.SUPPORTED:
        raise fix.unsupported(advice=harmless.STOPPING if fix.name == "fix halt" else "")
    if fix.name == "fix enforce2d" and setup.dimension != 2:
        raise fix.error("LAMMPS allows this only after dimension 2")
    if fix.name in fixes.SOLVERS:
        setup.shaken = fixes.shaken_links(setup, fix)
    elif fix.name == "fix spring/self":
        note_points(setup, identifier, fix)
    elif fix.name in fixes.SCALERS:  # these bring a compute of their own
        measured = "all" if fix.name == "fix npt" else fix.words[0]
        setup.computes[f"{identifier}_temp"] = Command("compute temp", [measured], fix.where)
    elif fix.name in (*fixes.WALLS, "fix move", "fix deform"):
        setup.scenes[identifier] = setup.scene(fix)


def named_fix(setup: Setup, command: Command) -> Command:
    if command.word(0) not in setup.fixes:
        raise command.error(f"unknown fix {command.words[0]}")
    return setup.fixes[command.words[0]]


def unfix(setup: Setup, command: Command) -> None:
    named_fix(setup, command.ends_after(1))
    forget_fix(setup, command.words[0])


def fix_modify(setup: Setup, command: Command) -> None:
    """`energy` concerns output, and `dynamic/dof` a number of atoms that changes."""
    if named_fix(setup, command).name in fixes.SUPPORTED:
        options = dict(command.after(1).keywords({"temp": 1, "energy": 1, "virial": 1, "dynamic/dof": 1}))
        if "temp" in options:
            setup.thermometers[command.words[0]] = options["temp"]
        if "virial" in options:
            (setup.virials.add if options["virial"].flag() else setup.virials.discard)(command.words[0])


def define_compute(setup: Setup, command: Command) -> None:
    setup.computes[command.word(0)] = named_by_style(command)


def uncompute(setup: Setup, command: Command) -> None:
    setup.computes.pop(command.word(0), None)
    setup.discounts.pop(command.words[0], None)


def compute_modify(setup: Setup, command: Command) -> None:
    known = dict.fromkeys(("extra/dof", "extra", "dynamic/dof", "dynamic", "thermo", "temp"), 1)
    for key, value in command.after(1).keywords(known):
        if key.startswith("extra"):
            setup.discounts[command.words[0]] = value


def storing(attribute: str) -> Handler:
    return lambda setup, command: setattr(setup, attribute, command.ends_after(1).positive(0))


def reset_timestep(setup: Setup, command: Command) -> None:
    dict(command.after(1).keywords({"time": 1}))
    setup.step = command.integer(0)


def only(accepted: list[str], advice: str) -> Handler:
    def check(_: Setup, command: Command) -> None:
        if " ".join(map(plain_style, command.words)) not in accepted:
            raise command.unsupported(" ".join(command.words), advice)

    return check


HANDLERS: dict[str, Handler] = {
    "units": units,
    "atom_style": atom_style,
    "dimension": flat.set_dimension,
    "boundary": faces.set_boundary,
    "run_style": only(["verlet"], "slabmd integrates by velocity Verlet"),
    "box": only(["tilt large", "tilt small"], "only tilt large and tilt small are known"),
    "lattice": geometry.define_lattice,
    "region": geometry.define_region,
    "create_box": geometry.create_box,
    "create_atoms": geometry.create_atoms,
    "replicate": geometry.replicate,
    **dict.fromkeys(builders.COMMANDS, builders.build),
    "mass": lambda setup, command: setup.cell(command).set_mass(command),
    "labelmap": labelmap,
    "group": selections.group,
    "set": selections.set_properties,
    "velocity": set_velocity,
    **{f"{kind}_style": styles.define_style for kind in ("pair", "kspace", *ATOMS_PER_TERM)},
    **{f"{kind}_coeff": styles.add_coefficients for kind in ATOMS_PER_TERM},
    "pair_modify": styles.modify,
    "kspace_modify": styles.modify,
    "special_bonds": styles.special_bonds,
    "dielectric": storing("dielectric"),
    "timestep": storing("time_step"),
    "reset_timestep": reset_timestep,
    "fix": define_fix,
    "unfix": unfix,
    "fix_modify": fix_modify,
    "compute": define_compute,
    "uncompute": uncompute,
    "compute_modify": compute_modify,
}
