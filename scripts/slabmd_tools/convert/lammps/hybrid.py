"""pair_style hybrid and hybrid/overlay, and the styles that become tables or EAM.

A style is taken apart into parts, each a plain style with its own coefficients and the pairs of types that it
acts on. A style that is no hybrid is its own single part.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..limits import LARGEST_NUMBER, SMALLEST_NUMBER
from ..potentials import Potentials
from ..system import Floats, Integers, LennardJones, Mask, distinct_rows, lj_coefficients, mix
from ..text import read_lines
from . import eam, pair_functions, pairs
from .command import Command, plain_style
from .pair_functions import FUNCTION_STYLES, Function
from .potential_files import read_table
from .setup import Cell, Setup, Style

HYBRIDS = ("hybrid", "hybrid/overlay")
TABULATED = (*FUNCTION_STYLES, "table", *eam.EAM_STYLES)
ANALYTIC = (
    "lj/cut",
    "lj/cut/coul/cut",
    "lj/cut/coul/long",
    "lj/charmm/coul/long",
    "coul/cut",
    "coul/long",
    "zero",
)
STYLES = (*HYBRIDS, *TABULATED)
STARTING_AFRESH = (*HYBRIDS, "table")  # others keep their coefficients when pair_style is given again
TABLE_LOOKUPS = ("lookup", "linear", "spline", "bitmap")
MOST_PARTS = 64


def split_style(style: Style) -> dict[str, Style]:
    """The parts, without coefficients, by what pair_coeff calls them: `morse`, or `table 2` for a second."""
    command = style.command
    words = command.words if style.name in HYBRIDS else [style.name, *command.words]
    starts = [
        i for i, word in enumerate(words) if word[:1].isalpha() and word not in (*TABLE_LOOKUPS, "nocoeff")
    ]
    names = [plain_style(words[i]) for i in starts]
    if starts[:1] != [0] or len(starts) > MOST_PARTS:
        raise command.error(f"expected 1 to {MOST_PARTS} styles, each with its arguments")
    for name in names[style.name not in HYBRIDS :]:
        if name not in (*ANALYTIC, *TABULATED) or style.name not in HYBRIDS:
            raise command.unsupported(f"{style.name} with {name[:40]}")
    if sum(name in eam.EAM_STYLES for name in names) > 1:
        raise command.unsupported(f"{style.name} with more than one EAM style")
    parts = {}
    for i, (name, start, end) in enumerate(zip(names, starts, [*starts[1:], len(words)], strict=True)):
        label = f"{name} {names[: i + 1].count(name)}" if names.count(name) > 1 else name
        own = {
            key.partition(":")[2]: value
            for key, value in style.modifiers.items()
            if key.startswith(f"{label}:")
        }
        arguments = replace(command, words=words[start + 1 : end])
        parts[label] = Style(name, arguments, modifiers=style.modifiers | own, files=style.files)
        if name in eam.EAM_STYLES:
            arguments.ends_after(0)
        elif name == "table" and (
            arguments.ends_after(2).word(0) not in TABLE_LOOKUPS or arguments.integer(1) < 2
        ):
            raise command.error(f"table takes one of {', '.join(TABLE_LOOKUPS)}, and a number of points")
    return parts


def named_part(style: Style, parts: dict[str, Style], command: Command, index: int) -> tuple[str, Command]:
    """The part that a command names at this word, and the command without that name."""
    if style.name not in HYBRIDS:
        return style.name, command
    name = plain_style(command.word(index))
    label = name if name in (*parts, "none") else " ".join([name, *command.words[index + 1 : index + 2]])
    if label not in (*parts, "none"):
        raise command.error(f"{name[:40]!r} should be one of the pair style's parts: {', '.join(parts)}")
    return label, replace(command, words=command.words[:index] + command.words[index + len(label.split()) :])


def read_files(setup: Setup, style: Style, command: Command, find: Callable[[Command], Path]) -> None:
    """Read what a pair_coeff names. That cannot wait, since an EAM file sets masses."""
    parts = split_style(style)
    label, line = named_part(style, parts, command, 2)
    name = parts[label].name if label in parts else label
    if name == "table":
        key = f"{line.word(2)} {line.word(3)}"
        if key not in style.files:
            path = find(line.after(2))
            style.files[key] = read_table(path, read_lines(path), line.words[3])
    elif name in eam.EAM_STYLES:
        if line.word(2) not in style.files:
            path = find(line.after(2))
            style.files[line.words[2]] = eam.read_eam(name, path, read_lines(path))
        eam.adopt_elements(name, line, style.files[line.words[2]], setup.cell(command))


def modify(style: Style, command: Command) -> None:
    """A part's own settings are kept as `PART:KEY`, until the same is set for all."""
    prefix = ""
    if style.name in HYBRIDS and command.word(0) == "pair":
        label, command = named_part(style, split_style(style), command.after(1), 0)
        prefix = f"{label}:"
    for key, value in command.keywords(pairs.PAIR_KEYWORDS):
        if key == "compute" and not value.flag():
            raise command.unsupported("compute no")
        if not prefix:
            style.modifiers = {
                old: given for old, given in style.modifiers.items() if not old.endswith(f":{key}")
            }
        style.modifiers[prefix + key] = value


@dataclass
class Part:
    style: Style
    rows: Integers  # [type, type]: each pair's line among the style's coefficients, or MIXED or ABSENT

    @property
    def acts(self) -> Mask:
        return np.asarray(self.rows != ABSENT)


ABSENT, MIXED = -1, -2


def pairs_named(cell: Cell, part: Style | None, line: Command) -> tuple[Any, ...]:
    """An index of the pairs of types that a pair_coeff sets. Only those with i <= j count."""
    if part and part.name in eam.EAM_STYLES:
        types = list(eam.elements_named(part.name, line, part.files[line.word(2)], cell))
        return (types, types) if part.name == "eam" else np.ix_(types, types)
    first, second = cell.types("atom", line, 0), cell.types("atom", line, 1)
    if first[0] > second[-1]:
        first, second = second, first
    return slice(first.start, first.stop), slice(second.start, second.stop)


def assign_pairs(style: Style, cell: Cell) -> list[Part]:
    count, styles = cell.type_count["atom"], split_style(style)
    parts = {label: Part(part, np.full((count, count), ABSENT, np.int32)) for label, part in styles.items()}
    is_set = np.zeros((count, count), bool)
    for position, command in enumerate(style.coefficients):
        label, line = named_part(style, styles, command, 2)
        chosen = pairs_named(cell, styles.get(label), line)
        is_set[chosen] = True
        for other, part in parts.items():
            if other == label:
                if part.style.name in eam.EAM_STYLES[1:]:  # such a line replaces all earlier ones
                    part.rows[:] = ABSENT
                part.rows[chosen] = len(part.style.coefficients)
                part.style.coefficients.append(line)
                part.style.cutoffs_from += position < style.cutoffs_from
            elif label == "none" or style.name == "hybrid":
                part.rows[chosen] = ABSENT

    unset = np.triu(~is_set)  # two types mix if they have the same parts, and all of those can
    missing = np.diag(np.diagonal(unset))
    for part in parts.values():
        own = np.diagonal(part.acts)
        can_mix = part.style.name in (*ANALYTIC, "soft", "eam")
        missing = missing | (unset & (np.logical_xor if can_mix else np.logical_or).outer(own, own))
        upper = np.where(unset & np.outer(own, own), MIXED, part.rows)
        part.rows = np.where(np.tri(count, dtype=bool), upper.T, upper)
    if missing.any():
        i, j = np.argwhere(missing)[0] + 1
        raise style.command.error(f"atom types {i} and {j} have no coefficients (pair_coeff {i} {j})")
    return [part for part in parts.values() if part.acts.any()]


@dataclass
class Total:
    """What the parts add up to."""

    lj: LennardJones
    coulomb_cutoff: Floats
    coulomb_methods: set[str] = field(default_factory=set)
    one_four: tuple[Floats, Floats] | None = None
    layers: list[tuple[Integers, list[Function | None]]] = field(default_factory=list)

    def add_coulomb(self, part: Part, method: str, cutoff: Floats) -> None:
        if method == "none":
            return
        self.coulomb_methods.add(method)
        if len(self.coulomb_methods) > 1 or self.coulomb_cutoff[part.acts].any():
            raise part.style.command.unsupported(
                "with two kinds of Coulomb term, or two for one pair of types"
            )
        self.coulomb_cutoff[part.acts] = cutoff[part.acts]

    def add_layer(
        self, style: Style, acts: Mask, columns: list[Floats], make: Callable[..., Function | None]
    ) -> None:
        """`make` takes a pair's value from each column. If there are several, the last is the cutoff."""
        rows = np.full(acts.shape, -1)
        values, rows[acts] = distinct_rows(np.column_stack([column[acts] for column in columns]))
        too_short = len(columns) > 1 and (values[:, -1] < SMALLEST_NUMBER).any()
        if too_short or not (abs(values) < LARGEST_NUMBER).all():
            raise style.command.error(
                f"a coefficient or cutoff of {style.name} is too large or too small for a table"
            )
        self.layers.append((rows, [make(*row) for row in values.tolist()]))


def add_analytic(setup: Setup, cell: Cell, part: Part, total: Total) -> None:
    """Lennard-Jones keeps its fast kernel, unless a pair has two such terms or they end in different ways."""
    style, units, lj = part.style, setup.units, total.lj
    if style.name == "zero":
        return
    forms = pairs.PAIR_STYLES[style.name]
    zeros = ["0"] * len(forms.coefficient_forms[0].split())  # for the types that have other styles
    unused = [replace(style.command, words=[str(i + 1), str(i + 1), *zeros]) for i in range(len(part.rows))]
    arguments = pairs.named_values(style.command, forms.argument_forms)
    table = pairs.pair_tables(
        replace(style, coefficients=unused + style.coefficients), setup, cell, arguments
    )
    total.add_coulomb(part, forms.coulomb, table("coulomb_cutoff"))
    cutoff, attributes = table("lj_cutoff"), pairs.lj_attributes(style, setup, arguments)
    c12, c6 = lj_coefficients(table("epsilon") * (cutoff > 0) * part.acts, table("sigma"))
    if "inner" in arguments:
        if lj.attributes:
            raise style.command.unsupported(f"with {style.name} twice")
        lj.cutoff[:] = arguments["lj_cutoff"] * units.length
        total.one_four = lj_coefficients(table("epsilon14"), table("sigma14"))
    elif not c12.any():
        return
    lj.attributes = lj.attributes or attributes
    fits = (c12 != 0) & (lj.c12 == 0) & (attributes == lj.attributes)
    lj.c12[fits], lj.c6[fits] = c12[fits], c6[fits]
    if "inner" not in arguments:
        lj.cutoff[fits] = cutoff[fits]
    if (rest := (c12 != 0) & ~fits).any():
        shift, tail = attributes["modifier"] == "shift", attributes["tail"]
        columns = [
            c12 / units.energy / units.length**12,
            c6 / units.energy / units.length**6,
            cutoff / units.length,
        ]
        total.add_layer(
            style, rest, columns, lambda *row: pair_functions.lennard_jones(*row).modified(shift, tail)
        )


def add_functions(setup: Setup, part: Part, total: Total) -> None:
    style, forms = part.style, FUNCTION_STYLES[part.style.name]
    arguments, lines = pairs.named_values(style.command, forms.argument_forms), []
    for position, line in enumerate(style.coefficients):
        given = pairs.named_values(line.after(2), forms.coefficient_forms)
        lines.append(arguments | given if position >= style.cutoffs_from else given | arguments)
        if given.get("rho", 1) <= 0:
            raise line.error("rho should be above 0")
    names = [*forms.coefficient_forms[0].split(), "lj_cutoff", "coulomb_cutoff"]
    *columns, coulomb_cutoff = (np.array([line[name] for line in lines])[part.rows.clip(0)] for name in names)
    if (mixed := part.rows == MIXED).any():  # only soft
        height, cutoff = map(np.diagonal, columns)
        if (np.outer(height, height)[mixed] < 0).any():
            raise style.command.error("a positive and a negative A cannot be mixed")
        columns[1][mixed] = mix(pairs.mixing_rule(style), abs(height), cutoff)[1][mixed]
        columns[0][mixed] = np.sqrt(np.outer(height, height)[mixed])
    total.add_coulomb(part, forms.coulomb, coulomb_cutoff * setup.units.length)

    attributes = pairs.lj_attributes(style, setup, arguments)
    formula = pair_functions.FORMULAS[style.name.partition("/")[0]]

    def make(*row: float) -> Function | None:
        function = formula(*row)
        return function and function.modified(attributes["modifier"] == "shift", attributes["tail"])

    total.add_layer(style, part.acts & (columns[-1] > 0), columns, make)


def add_file_tables(setup: Setup, part: Part, total: Total) -> None:
    style = part.style

    def make(row: float) -> Function:
        line = style.coefficients[int(row)].ends_after(5)
        section = style.files[" ".join(line.words[2:4])]
        return pair_functions.from_table(
            setup, line, section, line.number(4) if line.words[4:] else section.r[-1]
        )

    if style.command.words[0] != "spline":
        message = f"table {style.command.words[0]} becomes a cubic table, which follows the file more closely"
        setup.findings.notice(style.command.where, message)
    total.add_layer(style, part.acts, [part.rows.astype(float)], make)


def nonbonded(
    setup: Setup, cell: Cell
) -> tuple[LennardJones, dict[str, Any], tuple[Floats, Floats] | None, Potentials]:
    """As pairs.nonbonded, for any pair style."""
    style, count = setup.styles.get("pair"), cell.type_count["atom"]
    if style is None or style.name not in STYLES:
        return *pairs.nonbonded(setup, cell), Potentials()
    c12, c6, cutoff, coulomb_cutoff = np.zeros((4, count, count))
    total, potentials = Total(LennardJones(c12, c6, cutoff), coulomb_cutoff), Potentials()
    for part in sorted(assign_pairs(style, cell), key=lambda part: "charmm" not in part.style.name):
        if part.style.name in eam.EAM_STYLES:
            potentials.eam = eam.make_eam(setup, cell, part.style, part.acts)
        elif part.style.name == "table":
            add_file_tables(setup, part, total)
        elif part.style.name in FUNCTION_STYLES:
            add_functions(setup, part, total)
        else:
            add_analytic(setup, cell, part, total)
    potentials.tables = pair_functions.make_tables(setup, style.command, total.layers)
    if not potentials:
        cutoff[cutoff == 0] = cutoff.max() or pairs.idle_cutoff(setup, cell)
    method = next(iter(total.coulomb_methods), "none")
    return total.lj, pairs.coulomb_settings(setup, cell, coulomb_cutoff, method), total.one_four, potentials
