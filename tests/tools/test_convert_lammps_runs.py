"""What a LAMMPS script asks of its runs, what LAMMPS reads only then, and the limits on a script."""

import pytest

from support.conversion import convert
from support.lammps_samples import MELT, PLAIN, data_file, script

RINGS = data_file()
NVT = MELT + "velocity all create 1 1; unfix 1; fix 1 all nvt temp 1 1 0.5; group half id <= 128;"
LANGEVIN = MELT + "variable T equal 2; group half id <= 128; fix 2 half langevin v_T 0 0.1 5;"
STILL = MELT + "unfix 1;"


@pytest.fixture
def lammps(tmp_path):
    (tmp_path / "rings.data").write_text(RINGS)
    return lambda commands, *options, status=0: convert(
        tmp_path, {"in.lammps": script(commands)}, *options, status=status
    )


@pytest.mark.parametrize(
    ("commands", "steps"),
    [
        (MELT, None),
        (MELT + "run 0", 0),
        (STILL, 0),
        (STILL + "run 0", 0),
        (MELT + "reset_timestep 1000; run 1100 upto", 100),
        (MELT + "run 30; reset_timestep 0; run 50 upto; run $(step)", 50),
        (MELT + "reset_timestep 5; clear;" + MELT + "run 8 upto", 8),
        (MELT + "run 5; fix o all print 1 x; group g id 1; variable v equal 2; run 5; unfix o; run 7", 7),
        (MELT + "run 5; delete_atoms group all; fix 2 all npt; timestep ${none}", 5),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_steps_of_the_last_stage(lammps, commands, steps):
    assert lammps(commands).stage()["settings@steps"] == steps


def test_commands_after_the_last_run_leave_no_trace(lammps):
    result = lammps(MELT + "run 0; replicate 2 1 1; set type 1 type 2; velocity all create 1 1; clear")
    assert "random numbers" not in result.messages
    assert result.contents == lammps(MELT + "run 0").contents


@pytest.mark.parametrize(
    ("commands", "stored"),
    [
        (NVT, None),
        (NVT + "fix 2 all momentum 10 linear 1 1 1", 1),
        (NVT + "fix 2 all momentum 10 linear 1 1 1 rescale", 1),
        (NVT + "fix 2 all momentum 10 linear 1 1 1; unfix 2", None),
        (MELT + "fix 2 all langevin 1 1 1 1 zero yes", 1),
        (MELT + "fix 2 all langevin 1 1 1 1 zero no", None),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_removal_of_drift(lammps, commands, stored):
    assert lammps(commands)["settings@remove_drift"] == stored


@pytest.mark.parametrize(
    "commands",
    [
        "compute t all temp; fix_modify 1 temp t energy yes",
        "fix_modify 1 temp thermo_temp; compute_modify 1_temp extra/dof 0",
        "compute_modify thermo_temp extra/dof 0; compute_modify 1_temp extra/dof 3 dynamic/dof yes",
        "neigh_modify exclude none once no delay 0; timer full timeout off; comm_modify vel yes",
    ],
)
def test_commands_that_change_nothing(lammps, commands):
    plain = lammps(NVT).contents
    assert lammps(NVT + commands).contents == plain


def test_a_fix_reads_its_variable_and_group_when_the_run_begins(lammps):
    result = lammps(LANGEVIN + "variable T equal 3; group half id 129:192; run 5; variable T equal 4")
    assert result["settings@temperature"] == 3
    assert result["types/friction"][result["particles/all/species"]].tolist() == [10] * 192 + [0] * 64


def test_shake_chooses_its_bonds_when_it_is_defined(lammps):
    result = lammps(PLAIN + "group g molecule 1; fix 2 g shake 1e-6 20 0 t 3; group g molecule 2; run 1")
    assert result["topology/constraint/atoms"].tolist() == [[5, 6], [7, 8], [9, 7]]


@pytest.mark.parametrize(
    ("commands", "message"),
    [
        (STILL + "run 10", "run without an integrator"),
        (MELT + "fix 2 all halt 10 tlimit > 5; run 99", "fix halt is not supported"),
        (MELT + "timer timeout 0:01:00", "timer timeout"),
        (MELT + "comm_modify group g", "comm_modify group"),
        (MELT + "neigh_modify once yes", "neigh_modify once"),
        (MELT + "run 10; run 5 upto", "before the current step, 10"),
        (MELT + "run 10; Run 10", "did you mean run?"),
        (MELT + "run 0; fix 2 all npt; run 0", "fix npt"),
        (MELT + "fix 2 all momentum 1 linear 1 1 1 angular", "'angular'"),
        (NVT + "velocity all set 1 0 0 sum yes; fix 2 all momentum 1 linear 1 1 1 rescale", "'rescale'"),
        (MELT + "group g id 1; fix 2 g langevin 1 1 1 1 zero yes", "'zero yes' on a part"),
        (NVT + "compute_modify 1_temp extra/dof 300", "compute_modify extra/dof"),
        (
            NVT + "compute t all temp; fix_modify 1 temp t; run 1; compute_modify t extra 0; run 1",
            "extra/dof",
        ),
        (NVT + "compute t half temp; fix_modify 1 temp t", "measured on other atoms"),
        (LANGEVIN + "variable T equal v_s; variable s equal 1+step/250; run 9", "changing value v_T"),
        (LANGEVIN + "run 5; group half region box; run 5", "the atoms have moved"),
        (LANGEVIN + "group half dynamic all region box", "group dynamic"),
        (PLAIN + "fix 2 all rattle 1 9 0 t 3; run 0; velocity all scale 9; run 1", "fix rattle has changed"),
        (PLAIN + "write_data rings.data; clear;" + PLAIN, "which the script itself writes"),
        (MELT + "print 'timestep 1' file in.more; include ./in.more", "which the script itself writes"),
        (MELT + "timestep 0 .005", "timestep with '.005'"),
        (MELT + "fix 1 all nve limit", "fix nve with 'limit'"),
        (MELT + "units real", "only before read_data or create_box"),
        (MELT + "velocity all set v_x 0 0", "the variable v_x"),
        (MELT + "velocity all set 1 0 0 units Box", "lattice or box"),
        (MELT + "variable a index 1+2; timestep $(v_a)", "'1+2', which is not a number"),
        (MELT + "pair_style hybrid lj/cut 2.5 sw", "hybrid with sw is not"),
        (PLAIN + "pair_style hybrid coul/cut 8; pair_coeff * * none", "'none' under pair_style hybrid"),
    ],
    ids=lambda text: text[-28:],
)
def test_refusal_names_the_cause(lammps, commands, message):
    assert message in lammps(commands, status=2).messages


def test_var_is_never_lost(lammps):
    assert "--var cannot set h" in lammps(MELT + "variable h equal 1", "--var", "h", "2", status=2).messages
    assert "uses the variable h" in lammps(MELT, "--var", "h", "2").messages


def chain(count, link):
    return "".join(link.format(new=i + 1, old=i) for i in range(count))


def test_a_variable_is_evaluated_once_however_often_it_is_named(lammps):
    doubling = chain(50, "variable a{new} equal v_a{old}/2+v_a{old}/2;")
    assert lammps(MELT + "variable a0 equal 0.25;" + doubling + "timestep ${a50}")["settings@dt"] == 0.25


@pytest.mark.parametrize(
    ("commands", "message"),
    [
        ("timestep $(" + "(" * 2000 + "1" + ")" * 2001, "nested over the limit of 64"),
        ("timestep $(" + "-" * 2000 + "1)", "nested over the limit of 64"),
        (chain(99, "variable a{new} equal v_a{old};") + "timestep ${a99}", "nested over the limit of 64"),
        ("variable a0 string x;" + chain(60, "variable a{new} string ${{a{old}}}${{a{old}}};"), "expand the"),
        ("print " + "$(" * 5000, "expand the script past the limit"),
        ("region big block 0 1e6 0 1e6 0 1e6; lattice sc 1e9; create_atoms 1 box", "atoms are too many"),
        ("nonsense;" * 1000, "stopped here, after 50 problems"),
    ],
    ids=lambda text: text[:24],
)
def test_limits(lammps, commands, message):
    assert message in lammps(MELT + commands, status=2).messages


@pytest.mark.parametrize(
    ("count", "repeats", "last", "message"),
    [(70, 1, "", "nested over the limit of 64"), (5, 100, "#" * 10_000, "expand the script past the limit")],
    ids=["deep", "wide"],
)
def test_limits_on_includes(tmp_path, count, repeats, last, message):
    files = {f"in.{i}": f"include in.{i + 1}\n" * repeats for i in range(count)} | {f"in.{count}": f"#{last}"}
    assert message in convert(tmp_path, files, inputs=["in.0"], status=2).messages


def test_an_atom_with_thousands_of_bonds_is_refused(tmp_path):
    lines = ["star", "3001 atoms", "3000 bonds", "1 atom types", "1 bond types"]
    lines += [f"0 9 {axis}lo {axis}hi" for axis in "xyz"]
    lines += ["Atoms", *(f"{i} 1 1 0 0 0" for i in range(1, 3002))]
    lines += ["Bonds", *(f"{i} 1 {i} 3001" for i in range(1, 3001))]
    files = {"in.star": script("atom_style bond; read_data star; mass 1 1"), "star": "\n".join(lines)}
    assert "over 1000 exclusions for each atom" in convert(tmp_path, files, status=2).messages


def test_only_the_regions_part_of_a_huge_lattice_is_made(lammps):
    result = lammps(
        """lattice sc 1; region box block 0 5000 0 5000 0 5000; create_box 1 box; region r block 7 8 7 8 7 7;
        create_atoms 1 region r; mass 1 1"""
    )
    assert result["particles/all/position"].tolist() == [[7, 7, 7], [8, 7, 7], [7, 8, 7], [8, 8, 7]]
