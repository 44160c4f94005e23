"""The settings that the page can change, and the options of slabmd that they stand for."""

from __future__ import annotations

from dataclasses import dataclass

from slabmd_tools.common import Report

USUAL_STRIDE = 10
BAROSTAT_STEPS = 500  # a time constant, short enough for an audience to see the box respond


@dataclass(frozen=True)
class Knobs:
    thermostat: str
    temperature: float
    barostat: str
    pressure: float
    dt: float
    ranks: int
    stride: int  # steps from one frame to the next

    @classmethod
    def of(cls, report: Report) -> Knobs:
        """As the system file sets them. Of a ramp, the page holds the last temperature."""
        settings = report["settings"]
        measured = float(f"{report['energy']['initial']['temperature']:.3g}")
        temperatures = settings["final_temperature"], settings["temperature"], measured
        return cls(
            thermostat=settings["thermostat"],
            temperature=next(value for value in temperatures if value is not None),
            barostat=settings["barostat"],
            pressure=settings.get("pressure", [1.0])[0],
            dt=settings["dt"],
            ranks=report["ranks"],
            stride=USUAL_STRIDE,
        )

    def options(self, before: Knobs) -> list[str]:
        """To go on from a checkpoint that was written under `before`.

        The barostat is left alone unless it was changed, as the file may set more than the page can, such as
        a pressure for each axis.
        """
        options: dict[str, object] = {"dt": self.dt, "thermostat": self.thermostat}
        if self.thermostat != "none" or self.barostat != "none":
            options["temperature"] = self.temperature
        if self.thermostat != "none":
            options["final-temperature"] = self.temperature
        if self.barostat != before.barostat:
            options["barostat"] = self.barostat
        if self.barostat != "none":
            if before.barostat == "none":
                options["barostat-time"] = BAROSTAT_STEPS * self.dt
            if before.barostat == "none" or self.pressure != before.pressure:
                options["pressure"] = self.pressure
        return [f"--{name}={value}" for name, value in options.items()]
