"""Runs the converter inside the test's process, which is quicker than starting it, and reads its output."""

import contextlib
import io
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import h5py

from slabmd_tools.convert.study import CONTAINERS, parts
from slabmd_tools.launch import launch
from support.reference import Reference
from support.system import System


@dataclass
class Converted:
    status: int
    messages: str
    path: Path

    def __getitem__(self, name):
        """A dataset, or with "group@name" an attribute."""
        group, _, attribute = name.partition("@")
        with h5py.File(self.path) as file:
            if attribute:
                return file[group].attrs.get(attribute)
            return file[name].asstr()[()] if file[name].dtype == object else file[name][()]

    def stage(self, number=None):
        """One stage, by default the last, as a file without stages."""
        path = shutil.copy(self.path, self.path.with_suffix(f".{number}.h5"))
        with h5py.File(path, "r+") as file:
            if "stages" in file:
                stage = file[f"stages/{number or len(file['stages'])}"]
                for name in set(parts(stage)) - {"velocity"}:
                    file.pop(name, None)
                    if isinstance(stage[name], h5py.Dataset) or len(stage[name]) or stage[name].attrs:
                        file[name] = stage[name]
                for name in (name for name in CONTAINERS if name in stage):
                    file.require_group(name).attrs.update(stage[name].attrs)
                del file["stages"]
        return Converted(self.status, self.messages, path)

    @property
    def contents(self):
        """Everything but the title, in a form that == compares."""
        found = {}

        def visit(name, item):
            found.update({(name, key): str(value) for key, value in item.attrs.items() if key != "title"})
            if isinstance(item, h5py.Dataset):
                found[name] = item[()].tolist()

        with h5py.File(self.path) as file:
            file.visititems(visit)
        return found

    @property
    def system(self):
        with h5py.File(self.path) as file:
            atoms, lj = file["particles/all"], file["forcefield/lj"]
            coulomb = dict(file["forcefield/coulomb"].attrs) if "coulomb" in file["forcefield"] else None
            if coulomb and coulomb["method"] == "pme":
                coulomb.setdefault("alpha", 3.8 / coulomb["cutoff"])  # converged; the reference needs one
            return System(
                edges=atoms["box/edges"][()],
                origin=atoms["box/origin"][()],
                units=file["slabmd"].attrs["units"],
                lj={**{name: table[()] for name, table in lj.items()}, **lj.attrs},
                coulomb=coulomb,
                restraints={name: table[()] for name, table in file.get("forcefield/restraints", {}).items()},
                topology={
                    style: [group[name][()] for name in ("atoms", "parameters", "type") if name in group]
                    for style, group in file.get("topology", {}).items()
                },
                **{name: atoms[name][()] for name in atoms.keys() - {"box", "image"}},
            )


def convert(folder, files, *options, inputs=None, status=0, output="out.h5"):
    """Write `files` (name: text or bytes) into the folder and convert `inputs`, by default all of them."""
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    arguments = [*(folder / name for name in inputs or files), "-o", folder / output, *options]
    messages = io.StringIO()
    with (
        mock.patch.object(sys, "argv", ["slabmd-convert", *map(str, arguments)]),
        contextlib.redirect_stderr(messages),
        contextlib.redirect_stdout(io.StringIO()),
    ):
        try:
            launch("convert.cli")
        except SystemExit as stop:
            result = Converted(stop.code or 0, messages.getvalue().replace(f"{folder}/", ""), folder / output)
    assert status is None or result.status == status, result.messages
    return result


def assert_matches_openmm(converted, system):
    """The file's energy and forces are those of the OpenMM System, at the file's positions."""
    import openmm

    context = openmm.Context(
        system, openmm.VerletIntegrator(0.001), openmm.Platform.getPlatformByName("Reference")
    )
    context.setPositions(converted["particles/all/position"])
    state, found = context.getState(getEnergy=True, getForces=True), Reference(converted.system)
    scale = sum(map(abs, found.energy.values()))
    assert abs(sum(found.energy.values()) - state.getPotentialEnergy()._value) < 1e-5 * scale
    assert abs(found.force - state.getForces(asNumpy=True)._value).max() < 1e-5 * abs(found.force).max()
