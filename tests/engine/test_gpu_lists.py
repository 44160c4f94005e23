"""The GPU's two pair lists, tiles and cubes, on systems that are large enough to take their usual ways.

Each test runs on the emulator of tests/emulator, and on a card if there is one.
"""

import numpy as np
import pytest

from support import SLABMD, Program, System, samples
from support.reference import Reference, length
from test_forces import LENNARD_JONES
from test_lists import check_last_step
from test_minimize import check_hydrogen_in_oxygen, minimize
from test_potentials import SYSTEMS as SYSTEMS_WITH_TABLES
from test_potentials import everything

EMULATED = SLABMD.parent / "tests" / "slabmd-emulated"

# The emulator's other order of threads, on a card so small that it gets the kernels of large systems.
OTHER_CARD = {"EMULATOR_BACKWARD": "1", "EMULATOR_MULTIPROCESSORS": "1"}


@pytest.fixture(params=["emulated", "cuda"])
def card(request, tmp_path):
    if request.param == "cuda":
        request.getfixturevalue("gpu")
        return Program(tmp_path, "cuda")
    if not EMULATED.exists():
        pytest.skip("not built: see `make unit`")
    return Program(tmp_path, "cuda", EMULATED)


PLAIN = {"method": "cutoff", "cutoff": 2.5}
FIELD = {"method": "reaction_field", "cutoff": 2.5, "dielectric": 5.0}
PME = {"method": "pme", "cutoff": 2.5, "tolerance": 5e-4}


def ions(coulomb, types=3, cells=(9, 9, 10), **lj):
    """Small charged atoms, which get tiles. One type has no Lennard-Jones, and some pairs are excluded."""
    system, rng = samples.fluid(cells, density=0.6), np.random.default_rng(2)
    depth, size = (
        np.sqrt(rng.uniform(0.5, 1.5, types)) * (np.arange(types) != 1),
        rng.uniform(0.4, 0.45, types),
    )
    lj = {"epsilon": np.outer(depth, depth), "sigma": np.add.outer(size, size), "cutoff": 2.5} | lj
    near = np.argwhere(np.triu(length(system.position[:150, None] - system.position) < 1.3, 1))
    return system.but(
        lj=lj,
        species=rng.integers(types, size=len(system)),
        charge=np.resize([0.5, -0.5], len(system)),
        coulomb=coulomb,
        topology={"exclusion": (near, None), "scaled_pair": (near[::3], [[0.5, 0.8]])},
    )


def tilted(system):
    """The lattice fits the new box too."""
    return system.but(tilt=system.edges[0] / 9 * np.array([3, -2, 4]))


def in_vacuum(system, edge):
    return system.but(edges=edge, position=system.position - 4)


def in_sheets(system, sheets, gap):
    """The lattice comes apart along x, so that a group of atoms may have to be cut into several tiles."""
    position = system.position.copy()
    position[:, 0] += gap * np.floor(position[:, 0] / system.edges[0] * sheets)
    return system.but(edges=np.maximum(system.edges + np.array([gap * sheets, 0, 0]), 6), position=position)


def with_close_pairs(system):
    """Their forces are too strong to be added up in 32 bits."""
    system.position[200:210] = system.position[210:220] + 0.25
    return system


def crowded(system):
    """An atom has hundreds of neighbours, and a group more candidates than shared memory holds."""
    lj = system.lj | {name: 0.25 * np.asarray(system.lj[name]) for name in ("epsilon", "sigma")}
    charge = None if system.charge is None else 0.3 * system.charge
    return system.but(position=0.3 * system.position, lj=lj, charge=charge)


def switched(variant):
    return (
        LENNARD_JONES[variant] | {"switch_distance": 2.1}
        if "switch_distance" in LENNARD_JONES[variant]
        else LENNARD_JONES[variant]
    )


TILES = {
    "plain cutoff": lambda: ions(PLAIN),
    "reaction field": lambda: ions(FIELD, **switched("switch")),
    "pme": lambda: ions(PME),
    "pme, shorter for charges": lambda: ions(PME | {"cutoff": 2.1}, modifier="shift"),
    "pme, force switch": lambda: ions(PME, **switched("gromacs_force_switch")),
    "pme, tight": lambda: ions(PME | {"tolerance": 1e-6}, **switched("charmm_force_switch")),
    "pme, cutoffs by pair": lambda: ions(PME, cutoff=[[2.5, 2.0, 1.5], [2.0, 2.2, 2.4], [1.5, 2.4, 1.1]]),
    "many types": lambda: ions(PLAIN, types=300),
    "tilted": lambda: tilted(ions(PLAIN, cells=(9, 9, 9))),
    "small box": lambda: ions(PLAIN, cells=(5, 5, 6)),
    "vast box": lambda: in_vacuum(ions(PLAIN), 3000),
    "gaps that pairs reach across": lambda: in_sheets(ions(PLAIN), 3, 1.38),
    "several gaps in a group": lambda: in_sheets(ions(PLAIN, cells=(24, 2, 2)), 12, 3.0),
    "gaps everywhere": lambda: in_sheets(ions(PLAIN, cells=(24, 2, 2)), 24, 3.0),
    "close pairs": lambda: with_close_pairs(ions(PLAIN)),
    "crowded": lambda: crowded(ions(PLAIN, cells=(13, 13, 13))),
}
CUBES = {
    "one type": lambda: samples.fluid((9, 10, 11)),
    "crystal": lambda: System(12.0, samples.lattice((10, 10, 10), 1.2)),
    "mixture": lambda: ions(None, **switched("switch")).but(charge=None),
    "few charged neighbours": lambda: ions(FIELD | {"cutoff": 1.8}, cutoff=1.8),
    "tilted": lambda: tilted(samples.fluid((9, 9, 9))),
    "vast box": lambda: in_vacuum(samples.fluid((9, 9, 9)), 3000),
    "close pairs": lambda: with_close_pairs(samples.fluid((9, 9, 9))),
    "crowded": lambda: crowded(samples.fluid((13, 13, 13))),
}
SYSTEMS = {f"tiles, {name}": make for name, make in TILES.items()} | {
    f"cubes, {name}": make for name, make in CUBES.items()
}


@pytest.mark.parametrize("name", SYSTEMS)
def test_against_all_pairs(card, name):
    """Without a skin, hundreds of pairs are nearer to the list's radius than half precision can tell. Where
    the force jumps at the cutoff, the loss of any one would show."""
    check_last_step(card, SYSTEMS[name](), 0, skin=0.0)


@pytest.mark.parametrize(
    "make",
    [
        lambda: ions(PME),
        lambda: in_sheets(ions(PLAIN), 3, 1.6),
        lambda: samples.water(samples.WATER_PME, (5, 5, 5)),
        lambda: samples.clusters((4, 4, 5)),
        lambda: samples.melt((5, 5, 12)),
        lambda: samples.fluid((9, 9, 9)),
        everything,
    ],
    ids=["ions", "gaps", "water", "groups", "melt", "fluid", "tables"],
)
def test_bits_depend_on_the_system_alone(card, make):
    """Not on the skin, the ranks, the card, or the steps that measure."""
    path = make().write(card.folder / "system.h5")
    first = card.run(path, steps=5, energy_every=5, skin=0.5)
    for options in ({"skin": 0.02, "energy_every": 1}, {"ranks": 2, "env": OTHER_CARD, "energy_every": 5}):
        other = card.run(path, steps=5, **options)
        assert (other.checksum, other.final) == (first.checksum, first.final)


@pytest.mark.parametrize("lj", [{}, switched("gromacs_force_switch")], ids=["cut", "switched"])
def test_a_barostat_finds_the_same_pressure_without_the_energies(card, lj):
    path = with_close_pairs(ions(PME, **lj)).write(card.folder / "system.h5")
    options = {"steps": 6, "dt": 1e-6, "thermostat": "bussi", "temperature": 1, "barostat": "anisotropic"}
    options["barostat_time"] = 5e-5
    first, *others = (
        card.run(path, **options | changes)
        for changes in ({"energy_every": 1}, {"energy_every": 6}, {"energy_every": 6, "env": OTHER_CARD})
    )
    assert len(set(first.series("volume"))) >= 3
    assert all((other.checksum, other.final) == (first.checksum, first.final) for other in others)


def test_cubes_with_charges_and_tables_alone(card):
    system = SYSTEMS_WITH_TABLES["one table"]()
    system = system.but(charge=np.resize([0.3, -0.3], len(system)), coulomb=PME | {"tolerance": 2e-3})
    on_card, on_cpu = (card.run(system, steps=2, frames=1, backend=backend) for backend in ("cuda", "cpu"))
    assert on_card.frames("force") == pytest.approx(on_cpu.frames("force"), abs=5e-3)
    assert on_card.final["coulomb"] == pytest.approx(on_cpu.final["coulomb"], rel=1e-5)


@pytest.mark.parametrize(("kind", "atoms"), [("disks", 102400), ("chain", 12000)])
def test_large_cubes_give_the_bits_of_small_ones(card, kind, atoms):
    """A rank with fewer atoms has smaller cubes. A lone rank also moves its atoms in the forces' kernel."""
    path = card.generate(kind, atoms)
    alone, split = (card.run(path, steps=3, energy_every=3, ranks=ranks) for ranks in (1, 2))
    assert (split.checksum, split.final) == (alone.checksum, alone.final)
    on_cpu = card.run(path, steps=3, energy_every=3, backend="cpu")
    assert alone.final["potential"] == pytest.approx(on_cpu.final["potential"], rel=1e-6)


def test_the_minimiser_parts_atoms_in_tiles(card):
    system = ions(FIELD, cells=(5, 5, 6)).but(topology={})
    system = system.but(species=np.zeros(len(system), int))
    system.position[0] = system.position[1] + 0.001
    _, relaxed = minimize(card, system, "--force-tolerance", 20)
    assert length(Reference(relaxed).force).max() < 20.1


def test_the_minimiser_limits_attraction_in_tiles(card):
    check_hydrogen_in_oxygen(card, seed=0)
