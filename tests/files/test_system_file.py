"""System files as people write them: untidy ones give the result of tidy ones, and wrong ones are named."""

import os
import shutil

import h5py
import numpy as np
import pytest

from support import ROOT, samples
from support.files import assert_same_items, items, put, unwrapped

ATOMS = "/particles/all/"
LJ = "/forcefield/lj"
COULOMB = "/forcefield/coulomb"


@pytest.fixture
def melt(tmp_path):
    return samples.melt().write(tmp_path / "melt.h5")


@pytest.fixture
def water(tmp_path):
    return samples.water(samples.WATER_PME).write(tmp_path / "water.h5")


def rewrite(source, path, convert, libver=None, **storage):
    with h5py.File(path, "w", libver=libver) as file:
        for name, value in items(source).items():
            group, _, attribute = name.partition("@")
            if attribute:
                file.require_group(group).attrs[attribute] = convert(value)
            else:
                file.create_dataset(name, data=convert(value), **(storage if np.ndim(value) else {}))
    return path


def numbers_as(real, integer):
    def convert(value):
        kind = np.asarray(value).dtype.kind
        return value if kind == "U" else np.asarray(value).astype(real if kind == "f" else integer)

    return convert


def fixed_strings(value):
    return np.array([value + "  "], "S24") if isinstance(value, str) else value


def outcome(slabmd, path, **options):
    result = slabmd.run(path, steps=3, **options)
    return result.checksum, result.final


def test_any_way_of_storing_the_numbers_gives_the_same_run(slabmd, water, tmp_path):
    clean = rewrite(rewrite(water, tmp_path / "32.h5", numbers_as("f4", "i4")), water, numbers_as("f8", "i8"))
    expected = outcome(slabmd, clean)
    for convert, storage in [
        (numbers_as("f4", "u2"), {"libver": "latest"}),
        (numbers_as(">f8", ">i4"), {"compression": "gzip", "shuffle": True}),
        (numbers_as(">f4", "f8"), {"compression": "lzf"}),
        (fixed_strings, {"fletcher32": True}),
    ]:
        assert outcome(slabmd, rewrite(clean, tmp_path / "untidy.h5", convert, **storage)) == expected


def test_absent_items_mean_their_defaults(slabmd, tmp_path):
    bare = samples.fluid().but(velocity=None, settings={}).write(tmp_path / "bare.h5")
    count = len(items(bare)[ATOMS + "mass"])
    explicit = {ATOMS + name: np.zeros((count, 3)) for name in ("image", "velocity")}
    explicit |= {ATOMS + name: np.zeros(count) for name in ("charge", "species")}
    explicit |= {ATOMS + "box/origin": [0, 0, 0], LJ + "@modifier": "none", LJ + "@tail": False}
    explicit |= {
        "/settings@dt": 0.005,
        "/topology/bond_harmonic/atoms": np.array([]),
        LJ + "/cutoff": [[2.5]],
    }
    full = put(shutil.copy(bare, tmp_path / "full.h5"), explicit)
    assert outcome(slabmd, full) == outcome(slabmd, bare)


def test_atoms_far_away_or_on_a_face_are_where_they_belong(slabmd):
    system = samples.fluid((4, 4, 8), density=1 / 8, origin=[-4, 16, 0]).but(velocity=None)
    system.position = (samples.lattice((4, 4, 8), 2) - 1 + system.origin) + np.eye(3)[np.arange(128) % 3] / 8
    boxes = np.random.default_rng(1).choice([-3000, -1, 0, 1, 400_000], (128, 3))
    scattered = system.but(position=system.position + boxes * system.edges)
    near, far = slabmd.run(system, steps=3), slabmd.run(scattered, steps=3, frames=3, ranks=2)
    assert far.final == near.final and near.final["lj"] != 0
    assert np.array_equal(
        far.frames("position")[0] + far.frames("image")[0] * system.edges, scattered.position
    )


def test_the_order_and_repetition_of_rows_leave_no_trace(slabmd, melt):
    system, rng = samples.melt(), np.random.default_rng(1)
    for style, (atoms, parameters) in system.topology.items():
        atoms = np.concatenate([atoms, atoms[:, ::-1]]) if style == "exclusion" else atoms
        own_rows = parameters and np.repeat(parameters, len(atoms), axis=0)
        system.topology[style] = rng.permutation(atoms), own_rows
    slabmd.run(melt, steps=0, checkpoint="tidy.h5")
    slabmd.run(system, steps=0, checkpoint="untidy.h5", ranks=3)
    assert_same_items(slabmd.folder / "tidy.h5", slabmd.folder / "untidy.h5")


@pytest.mark.parametrize("name", ["melt", "clusters", "water"])
def test_a_checkpoint_is_a_fixed_point(slabmd, name):
    system = samples.water(samples.WATER_PME) if name == "water" else getattr(samples, name)()
    system = system.but(origin=[1e5, -3.3, 0.1], settings=system.settings | {"seed": np.uint64(2**64 - 1)})
    first = slabmd.run(system, steps=5, checkpoint="first.h5")
    second = slabmd.run("first.h5", steps=0, checkpoint="second.h5", ranks=3)
    assert first.checksum == second.checksum
    assert_same_items(slabmd.folder / "first.h5", slabmd.folder / "second.h5", apart_from="/settings@steps")
    assert items(slabmd.folder / "second.h5")["/settings@seed"] == 2**64 - 1


def changed(row, value):
    def change(array):
        array = array.astype(float)
        array[row] = value
        return array

    return change


def test_an_edited_checkpoint_is_taken_at_its_word(slabmd, melt):
    slabmd.run(melt, steps=2, checkpoint="state.h5")
    expected = unwrapped(slabmd.folder / "state.h5")
    expected[7] += 0.01
    put(slabmd.folder / "state.h5", {ATOMS + "position": lambda old: changed(7, old[7] + 0.01)(old)})
    slabmd.run("state.h5", steps=0, checkpoint="next.h5")
    assert unwrapped(slabmd.folder / "next.h5") == pytest.approx(expected, abs=1e-11)


CONSTRAINT = "/topology/constraint/"
FAULTS = [
    ({"/slabmd": None}, "not a slabmd file"),
    ({"/slabmd@version": 4}, "/slabmd@version is 4, newer"),
    ({"/settings@write": "position,speed"}, "/settings@write: found 'position,speed'"),
    ({"/settings@log_every": -1}, "/settings@log_every"),
    ({"/slabmd@units": "real"}, "/slabmd@units: found 'real'"),
    ({ATOMS + "position": lambda old: old[:, :2]}, "position has the shape (288, 2), expected (n, 3)"),
    ({ATOMS + "position": changed(200, np.nan)}, "position, row 200: found NaN"),
    ({ATOMS + "position": changed(9, 1e20)}, "position, row 9"),
    ({ATOMS + "position": "text"}, "position should hold numbers"),
    ({ATOMS + "velocity": changed(3, np.inf)}, "velocity, row 3"),
    ({ATOMS + "velocities": np.zeros((288, 3))}, "velocities is unknown"),
    ({ATOMS + "mass": changed(287, 0)}, "mass, row 287: found 0"),
    ({ATOMS + "mass": lambda old: old[1:]}, "mass has the shape (287), expected (288)"),
    ({ATOMS + "mass": None}, "mass is missing"),
    ({ATOMS + "species": changed(5, 2)}, "species, row 5: found 2"),
    ({ATOMS + "box/edges": [1.28, -1, 1.92]}, "edges: found -1"),
    ({ATOMS + "box/edges": np.eye(2)}, "edges has the shape (2, 2)"),
    ({LJ + "/cutoff": 0.65}, "lj/cutoff is 0.65, more than half"),
    ({LJ + "/epsilon": [[1, 2], [3, 4]]}, "epsilon, row 1: the table is not symmetric"),
    ({LJ + "@modifier": "switch"}, "@switch_distance is missing"),
    ({COULOMB: None}, "charge, row 0"),
    ({COULOMB + "@cutoff": 0.7}, "coulomb@cutoff is 0.7, more than half"),
    ({COULOMB + "@grid": [4, 16, 16], COULOMB + "@order": 6}, "too small for splines of order 6"),
    ({COULOMB + "@grid": [2000] * 3}, "over the limit"),
    ({"/settings@temprature": 300}, "/settings@temprature is unknown"),
    ({"/settings@dt": 0}, "/settings@dt: found 0"),
    ({"/topology/bond_morse/atoms": [[0, 1]]}, "/topology/bond_morse is unknown"),
    ({"/topology/exclusion/atoms": changed((11, 1), 288)}, "exclusion/atoms, row 11: found 288"),
    ({"/topology/exclusion/atoms": changed(11, 4)}, "row 11: atom 4 appears twice"),
    ({CONSTRAINT + "type": changed(40, 0.5)}, "constraint/type, row 40"),
    ({CONSTRAINT + "type": None}, "constraint/type is missing"),
    ({CONSTRAINT + "parameters": [[0.1], [-0.16]]}, "constraint/parameters, row 1"),
    ({CONSTRAINT + "parameters": [[0.1], [0.3]]}, "no triangle has the sides"),
    (
        {
            "/topology/angle_harmonic/atoms": [[1, 0, 2]],
            "/topology/angle_harmonic/parameters": [[300, 104.5]],
        },
        "angle_harmonic/parameters, row 0: found 104.5, expected an angle",
    ),
]


def refusal(slabmd, path, ranks=1):
    lines = slabmd.run(path, steps=0, status=2, ranks=ranks).stderr.splitlines()
    if ranks > 1:  # Open MPI's launcher adds remarks of its own
        lines = [line for line in lines if line.startswith("slabmd")]
    assert len(lines) == 1 and os.path.basename(path) in lines[0], lines
    return lines[0]


@pytest.mark.parametrize(("changes", "words"), FAULTS, ids=[words for _, words in FAULTS])
def test_a_wrong_file_is_refused_by_dataset_and_row(slabmd, water, changes, words):
    assert words in refusal(slabmd, put(water, changes))


@pytest.mark.parametrize(
    "changes",
    [
        {ATOMS + "position": changed(2, np.nan), ATOMS + "mass": changed([150, 280], 0)},
        {CONSTRAINT + "atoms": changed(287, [100, 99])},
    ],
)
def test_the_fault_that_is_named_does_not_depend_on_the_ranks(slabmd, water, changes):
    put(water, changes)
    assert refusal(slabmd, water, ranks=3) == refusal(slabmd, water)


def test_a_header_that_claims_too_many_atoms_is_refused(slabmd, water):
    with h5py.File(water, "a") as file:
        del file[ATOMS + "position"]
        file.create_dataset(ATOMS + "position", (10**12, 3), "f8", chunks=(1000, 3))
    assert "1000000000000 rows" in refusal(slabmd, water)


def test_files_that_are_not_system_files_are_called_what_they_are(slabmd, melt, tmp_path):
    trajectory = slabmd.run(melt, steps=0, frames=1, checkpoint="state.h5").trajectory
    assert "a trajectory file, not a system file" in refusal(slabmd, trajectory)
    assert "No such file" in refusal(slabmd, tmp_path / "absent.h5")
    whole = (tmp_path / "state.h5").read_bytes()
    velocities = whole.index(items(tmp_path / "state.h5")[ATOMS + "velocity"].tobytes())
    for content, words in [
        (b"", "not an HDF5 file"),
        (b"LAMMPS data file\n" * 99, "not an HDF5 file"),
        (whole[:-100], "truncated"),
        (
            whole[:velocities] + bytes([whole[velocities] ^ 1]) + whole[velocities + 1 :],
            "velocity: it is damaged",
        ),
    ]:
        melt.write_bytes(content)
        assert words in refusal(slabmd, melt)


ODD_NUMBERS = [0, -1, 0.5, 2, 5, 1e-300, 1e29, 1e300, 2**31 - 1, 2**31, -(2**63), np.nan, np.inf]


def mutated_value(rng, value):
    array = np.array(value)
    choice = rng.integers(8)
    if choice == 0:
        return None
    if choice == 1 or array.dtype.kind in "OSU":
        return ["", "é" * 300, "pme", "switch", np.bytes_(b"\xff\xfe"), 3, h5py.Empty("f8")][rng.integers(7)]
    if choice == 2:
        return [array.T, array.ravel(), array.ravel()[:0], array[None], array.ravel()[1:]][rng.integers(5)]
    array = array.astype(float)
    array.flat[rng.integers(array.size)] = (
        rng.choice(ODD_NUMBERS) if choice < 6 else rng.choice(array.ravel())
    )
    return array


@pytest.mark.parametrize("count", [40, pytest.param(3000, marks=pytest.mark.stress)])
def test_mutated_files_are_read_or_refused_in_one_line(slabmd, count, tmp_path):
    """Items are changed in untidy files, and bytes in checkpoints, whose checksums keep HDF5 itself safe."""
    systems = [samples.melt(), samples.water(samples.WATER_PME), samples.clusters()]
    sources = [system.write(tmp_path / f"source{n}.h5") for n, system in enumerate(systems)]
    sources.append(ROOT / "tests" / "data" / "version1-checkpoint.h5")
    # HDF5 loses a few bytes of its own when it meets a wrong checksum.
    (tmp_path / "leaks").write_text("leak:libhdf5\n")
    env = {"LSAN_OPTIONS": "suppressions=leaks:print_suppressions=0"}
    contents, refused = [items(source) for source in sources], 0
    for seed in range(count):
        rng, which = np.random.default_rng(seed), seed % 4
        path = shutil.copyfile(sources[which], tmp_path / "mutant.h5")
        if seed % 8 == 7:
            damaged = np.fromfile(path, np.uint8)
            damaged[rng.integers(len(damaged), size=2)] = rng.integers(256, size=2)
            damaged.tofile(path)
        else:
            name = rng.choice(sorted(contents[which]))
            put(path, {name: mutated_value(rng, contents[which][name])})
        result = slabmd("info", path, status=None, env=env)
        assert (result.status, len(result.stderr.splitlines())) in [(0, 0), (2, 1)], (seed, result)
        refused += result.status == 2
    assert count / 3 < refused < count


def test_a_checkpoint_keeps_the_outputs_that_its_system_asks_for(slabmd, melt):
    asked = {"trajectory_every": 5, "write": "position,force", "log_every": 2, "checkpoint_every": 7}
    put(melt, {f"/settings@{name}": value for name, value in asked.items()})
    slabmd.run(melt, steps=1, checkpoint="state.h5")
    state = items(slabmd.folder / "state.h5")
    assert {name: state[f"/settings@{name}"] for name in asked} == asked
