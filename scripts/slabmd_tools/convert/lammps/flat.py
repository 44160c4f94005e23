"""`dimension 2`. LAMMPS still has z, and leaves it to the script to keep the atoms in their plane."""

from __future__ import annotations

from ..system import System
from .command import Command
from .setup import Setup


def set_dimension(setup: Setup, command: Command) -> None:
    if command.ends_after(1).word(0) not in ("2", "3"):
        raise command.error("the dimension must be 2 or 3")
    if setup.maybe_cell:
        raise command.error("LAMMPS allows this only before read_data or create_box")
    setup.dimension = int(command.words[0])


def is_partial(setup: Setup, identifier: str) -> bool:
    """Whether a thermostat has a compute temp/partial, which in two dimensions cannot measure z."""
    change = setup.thermometers.get(identifier)
    return change is not None and setup.computes[change.words[0]].name == "compute temp/partial"


def check_plane(setup: Setup, end: Command) -> None:
    """Refuses a script whose atoms would leave the plane in LAMMPS, as they never do in slabmd."""
    cell, pusher = setup.cell(end), None
    if cell.atoms.position[:, 2].min() != cell.atoms.position[:, 2].max():
        raise end.error("in two dimensions all atoms must have the same z")
    if cell.tilt[1:].any():
        raise end.error("in two dimensions the tilts xz and yz must be 0")
    moves_off = bool(cell.atoms.velocity[:, 2].any())
    for identifier, fix in setup.fixes.items():  # they act in this order
        if fix.name == "fix langevin" and not is_partial(setup, identifier):
            pusher = fix
        elif fix.name == "fix enforce2d" and setup.group(fix.ends_after(1).words[0], fix).all():
            pusher, moves_off = None, False
    if pusher:
        raise pusher.error("its noise lifts atoms off the plane; put fix enforce2d for all atoms after it")
    if moves_off:
        raise end.error("some atoms have a velocity along z; add fix enforce2d for all atoms")


def flatten(setup: Setup, system: System, end: Command) -> None:
    check_plane(setup, end)
    styles = setup.styles
    if "kspace" in styles and system.coulomb.get("method") == "pme":
        raise styles["kspace"].command.unsupported("in two dimensions")
    if system.lj.attributes.get("tail") or (system.potentials.tables and system.potentials.tables.tail.any()):
        raise styles["pair"].command.unsupported("with a tail correction in two dimensions")
    for kind in ("dihedral", "improper"):
        if len(setup.cell(end).links[kind].type) and kind in styles:
            raise styles[kind].command.unsupported("in two dimensions")
    system.dimensions = 2
    system.edges[2], system.origin[2] = system.edges[:2].max(), 0  # as box_flatten() in slabmd
    for values in (system.position, system.image, system.velocity):
        if values is not None:
            values[:, 2] = 0
