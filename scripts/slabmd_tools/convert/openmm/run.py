"""What OpenMM's integrator and barostat ask of a run."""

from __future__ import annotations

from typing import Any

from ..barostat import NEEDS_THERMOSTAT
from ..findings import Findings, InputError
from ..seeds import joined_seed, new_seed
from .barostat import BAROSTATS, acting_barostat, read_barostat
from .document import Node


def read_integrator(integrator: Node) -> tuple[dict[str, Any], float | None]:
    """The run settings, and the Langevin friction."""
    kind = integrator.word("type")
    if kind not in ("VerletIntegrator", "LangevinIntegrator", "LangevinMiddleIntegrator"):
        raise InputError(integrator.where, f"{kind} is not supported; leave this file out, and give --dt")
    settings: dict[str, Any] = {"dt": integrator.positive("stepSize")}
    if kind == "VerletIntegrator":
        return settings, None
    settings.update(thermostat="langevin", temperature=integrator.positive("temperature"))
    return settings, integrator.positive("friction")


def check_force_groups(integrator: Node, forces: list[Node]) -> None:
    groups = integrator.whole("integrationForceGroups", -(2**31), default=-1)  # a bit for each
    for force in forces:
        for group in (force.whole("forceGroup", default=0), force.whole("recipForceGroup", -1, default=-1)):
            if (
                group >= 0
                and not groups >> group & 1
                and force.word("type") not in ("CMMotionRemover", *BAROSTATS)
            ):
                raise InputError(
                    integrator.where,
                    f"integrationForceGroups that leave out a force ({force.word('type')}, group {group}) "
                    "are not supported; take that force out of the system",
                )


def read_seed(users: list[Node], findings: Findings) -> int:
    """A seed of 0 lets OpenMM choose. The first of the `users` of random numbers decides whether it does."""
    seeds = [node.whole("randomSeed", -(2**31), default=0) % 2**32 for node in users]
    return joined_seed([seed for seed in seeds if seed]) if seeds[0] else new_seed(users[0].where, findings)


def read_run(
    integrator: Node | None, forces: list[Node], state: Node, findings: Findings
) -> tuple[dict[str, Any], float | None]:
    """The run settings, and the Langevin friction."""
    settings: dict[str, Any] = {}
    friction, random = None, []
    if integrator:
        with findings.gathering():
            settings, friction = read_integrator(integrator)
            random += [integrator] if friction else []
            check_force_groups(integrator, forces)
    with findings.gathering():
        if barostat := acting_barostat(forces):
            random.append(barostat)
            # The integrator's temperature wins.
            settings = read_barostat(barostat, state.child("Parameters"), findings) | settings
            name = barostat.word("type")
            if not integrator:  # a Monte Carlo barostat counts on one that holds its temperature
                settings["thermostat"] = "bussi"
                message = f"there is no integrator, so the bussi thermostat holds the temperature of {name}"
                findings.notice(barostat.where, message)
            elif integrator.word("type") == "VerletIntegrator":
                message = f"{name} with a VerletIntegrator is not supported; {NEEDS_THERMOSTAT}"
                findings.refuse(barostat.where, message)
        if random:
            settings["seed"] = read_seed(random, findings)
    return settings, friction
