"""The temperature coupling and annealing of an .mdp. Groups that are treated alike share one thermostat."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..findings import InputError
from .mdp import Mdp
from .topology import plain

METHODS = ("no", "V-rescale", "Berendsen", "yes", "Nose-Hoover", "Andersen", "Andersen-massive")
Bath = dict[str, Any]  # a member of /thermostats; empty for a group that is not coupled


@dataclass
class Coupling:
    settings: dict[str, Any] = field(default_factory=dict)  # if one plain thermostat serves all atoms
    friction: float | None = None
    baths: list[Bath] = field(default_factory=list)  # otherwise one for all atoms, or one for each group

    def __bool__(self) -> bool:
        return bool(self.settings or self.baths)


def read_schedules(mdp: Mdp, count: int) -> list[Bath]:
    """For each group, nothing or its annealing."""
    kinds = [plain(word) for word in mdp.values["annealing"].split()]
    if set(kinds) <= {"no"}:
        return [{}] * count
    sizes, times, temperatures = (mdp.numbers(f"annealing-{key}") for key in ("npoints", "time", "temp"))
    where = mdp.where("annealing")
    if not set(kinds) <= {"no", "single", "periodic"} or not len(kinds) == len(sizes) == count:
        raise InputError(
            where, "annealing needs no, single or periodic, and annealing-npoints, for each of tc-grps"
        )
    if min(sizes) < 0 or any(size % 1 for size in sizes) or not sum(sizes) == len(times) == len(temperatures):
        raise InputError(
            where, "annealing needs as many annealing-time and annealing-temp as annealing-npoints"
        )
    tables = np.split(np.column_stack([times, temperatures]), np.cumsum(sizes[:-1], dtype=np.int64))
    schedules: list[Bath] = []
    for kind, table in zip(kinds, tables, strict=True):
        if kind != "no" and (len(table) < 2 or (np.diff(table[:, 0]) < 0).any() or table[:, 1].min() < 0):
            raise InputError(
                where, "annealing needs two points or more, at rising times and no negative temperature"
            )
        period = {"period": float(table[-1, 0])} if kind == "periodic" else {}
        schedules.append({} if kind == "no" else {"schedule": table.tolist(), **period, **mdp.clock()})
    return schedules


def read_coupling(mdp: Mdp, is_langevin: bool) -> Coupling:
    kind = mdp.choice("tcoupl", *METHODS)
    if kind == "no" and not is_langevin:
        return Coupling()
    groups, times, temperatures = mdp.values["tc-grps"].split(), mdp.numbers("tau-t"), mdp.numbers("ref-t")
    if not len(groups) == len(times) == len(temperatures) > 0:
        mdp.refuse("integrator" if is_langevin else "tcoupl", "needs tc-grps, and a tau-t and ref-t for each")
    elif max(times) < 0:
        mdp.notice("tau-t", "switches the thermostat off")
    elif 0 in times:
        mdp.refuse("tau-t", "is not supported; a group needs a time above 0, or -1 to go without")
    elif min(temperatures) < 0:
        mdp.refuse("ref-t", "should be 0 or more")
    else:
        schedules = read_schedules(mdp, len(groups))
        targets = [own or {"temperature": level} for own, level in zip(schedules, temperatures, strict=True)]
        return coupling_of(mdp, targets, times, "sd" if is_langevin else kind)
    return Coupling()


def coupling_of(mdp: Mdp, targets: list[Bath], times: list[float], kind: str) -> Coupling:
    method = "langevin" if kind == "sd" else "bussi"
    baths = [
        {"method": method, "coupling_time": time, **target} if time > 0 else {}
        for target, time in zip(targets, times, strict=True)
    ]
    is_alike = all(baths) and all(target == targets[0] for target in targets)
    if not is_alike or (kind == "sd" and len(set(times)) > 1):
        if kind not in ("sd", "V-rescale"):
            mdp.notice("tcoupl", "becomes a bussi thermostat for each group")
        return Coupling(baths=baths)

    temperature, time = targets[0].get("temperature"), min(times)
    level = "" if temperature is None else f"{temperature:g} K and "
    bussi = f"the bussi thermostat for all atoms, at {level}{time:g} ps"
    if kind not in ("sd", "V-rescale"):
        mdp.notice("tcoupl", f"becomes {bussi}")
    if kind != "sd" and len(baths) > 1:
        mdp.notice("tc-grps", f"become one group, with {bussi}")
    if temperature is None:
        return Coupling(baths=[baths[0] | {"coupling_time": time}])
    if kind == "sd":
        return Coupling({"thermostat": method, "temperature": temperature}, friction=1 / time)
    return Coupling({"thermostat": method, "temperature": temperature, "coupling_time": time})
