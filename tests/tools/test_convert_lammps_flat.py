"""LAMMPS scripts in two dimensions, and with a temperature ramp."""

import numpy as np
import pytest

from support.conversion import convert
from support.lammps_samples import MELT, script

FLAT = """dimension 2; lattice hex 0.8;
region box block 0 8 0 5 -0.1 0.1; create_box 1 box; create_atoms 1 box;
mass 1 1; pair_style lj/cut 2.5; pair_coeff 1 1 1 1; velocity all create 1.5 7; fix 1 all nve;"""
RAMP = MELT + "fix 2 all langevin 1 3 0.5 5;"


@pytest.fixture
def lammps(tmp_path):
    return lambda commands, status=0: convert(tmp_path, {"in.lammps": script(commands)}, status=status)


@pytest.mark.parametrize(("style", "atoms"), [("hex", 80), ("sq", 40), ("sq2", 80)])
def test_a_flat_lattice_has_its_density_and_temperature(lammps, style, atoms):
    file = lammps(FLAT.replace("hex", style) + "replicate 2 1 1; velocity all create 1.5 7; run 5")
    velocity, edges = file["particles/all/velocity"], file["particles/all/box/edges"]
    assert file["slabmd@dimensions"] == 2
    assert len(velocity) == 2 * atoms == pytest.approx(0.8 * edges[0] * edges[1])
    assert (velocity**2).sum() == pytest.approx(1.5 * (2 * len(velocity) - 2))
    assert not np.any([velocity[:, 2], file["particles/all/position"][:, 2]])


@pytest.mark.parametrize(
    ("commands", "ends"),
    [
        (RAMP + "run 100", (1, 3)),
        (MELT + "unfix 1; fix 1 all nvt temp 2 0.5 0.5; run 0; run 100", (2, 0.5)),
        (RAMP + "run 25 start 0 stop 200; run 100 start 0 stop 200", (1.25, 2.25)),
        (RAMP + "run 50; run 100", (1, 3)),
        (RAMP + "reset_timestep 100; run 100 start 0 stop 200", (2, 3)),
    ],
)
def test_two_temperatures_become_a_ramp(lammps, commands, ends):
    file = lammps(commands).stage()
    assert (file["settings@temperature"], file["settings@final_temperature"]) == ends
    assert file["settings@steps"] == 100


@pytest.mark.parametrize(
    ("commands", "cause"),
    [
        (FLAT + "fix 2 all enforce2d; fix 3 all langevin 1 1 1 1", "enforce2d"),
        (FLAT + "velocity all set 0 0 1", "velocity along z"),
        (FLAT + "create_atoms 1 single 0.3 0.3 0.05", "same z"),
        (FLAT + "pair_modify tail yes", "tail"),
        (FLAT.replace("hex", "fcc"), "not a lattice in 2"),
        (MELT + "fix 2 all enforce2d", "dimension 2"),
    ],
)
def test_what_would_run_otherwise_is_refused(lammps, commands, cause):
    assert cause in lammps(commands, status=2).messages


def test_a_flat_data_file_needs_no_thickness(tmp_path, slabmd):
    data = "disks\n\n2 atoms\n1 atom types\n0 8 xlo xhi\n0 8 ylo yhi\n\nAtoms\n\n1 1 1 1 0\n2 1 2.5 1 0\n"
    commands = "read_data disks; mass 1 1; pair_style lj/cut 2.5; pair_coeff 1 1 1 1"
    result = convert(tmp_path, {"in.disks": script("dimension 2;" + commands), "disks": data})
    assert slabmd.run(result.path, steps=0).initial["lj"] == pytest.approx(4 * (1.5**-12 - 1.5**-6), rel=1e-5)
    assert "no 'zlo zhi' line" in convert(tmp_path, {"in.disks": script(commands)}, status=2).messages


def test_the_thickness_of_a_flat_box_does_not_set_the_cutoff_of_no_pair_style(lammps):
    commands = "dimension 2; region r block 0 16 0 8 -1e-4 1e-4; create_box 1 r;"
    commands += "create_atoms 1 single 1 1 0; mass 1 1"
    assert lammps(commands)["forcefield/lj/cutoff"].max() == 1
