"""What `compare` found, as text, as a table and as a picture."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from html import escape

from tensor_recipes.figures.depth import error_by_depth
from tensor_recipes.figures.picture import Picture
from tensor_recipes.porting.comparison.fixes import without_boilerplate
from tensor_recipes.porting.names import listed, printable, shown

MOST_ENTRIES = 10
LONGEST_FIX = 4


@dataclass(frozen=True)
class Finding:
    layer: str  # Its name in the reference; empty for the model itself.
    cause: str
    fix: str  # Python: code where a fix is known, and otherwise a comment.


@dataclass(frozen=True, repr=False)
class Report:
    """Its text holds no measured number, so it is the same on every machine."""

    findings: list[Finding]
    warnings: list[Finding]
    unpaired: list[str]  # Layers of the reference that ran, and that nothing in the port answered.
    unpaired_in_port: list[str]
    tolerance: float
    errors: list[tuple[str, float]] = field(default_factory=list)  # One for each call compared.
    unchecked: list[Finding] = field(default_factory=list)  # What was passed over, and why.

    @property
    def ok(self) -> bool:
        return not self.findings

    def plot(self) -> Picture:
        """Each call's own error, in the order in which the calls end."""
        return error_by_depth([(shown(name), error) for name, error in self.errors], self.tolerance)

    def __repr__(self) -> str:
        lines = [self.headline()]
        for title, findings in (("findings", self.findings), ("warnings", self.warnings)):
            if findings and title == "warnings":
                lines += ["", "Warnings:"]
            groups = _grouped(findings)
            for group in groups[:MOST_ENTRIES]:
                lines += ["", *_entry(group, f"report.{title}[{findings.index(group[0])}].fix")]
            if rest := [finding.layer for group in groups[MOST_ENTRIES:] for finding in group]:
                lines += ["", f"Also {listed(rest)}: see report.{title}."]
        return "\n".join([*lines, *([""] if self._notes() else []), *self._notes()])

    def _repr_html_(self) -> str:
        parts = [f"<p><strong>{escape(self.headline())}</strong></p>"]
        for heading, findings in (("Layer", self.findings), ("Warning for", self.warnings)):
            if findings:
                head = _row("th", heading, "Cause", "Fix")
                body = "".join(map(_table_row, _grouped(findings)))
                parts.append(f"<table>\n<thead>{head}</thead>\n<tbody>\n{body}</tbody>\n</table>")
        parts += [f"<p>{escape(note)}</p>" for note in self._notes()]
        # The classes keep a notebook from reading a pair of dollar signs as mathematics.
        return '<div class="tex2jax_ignore mathjax_ignore">\n' + "\n".join(parts) + "\n</div>"

    def headline(self) -> str:
        layers = _count(len({name for name, _ in self.errors}), "layer")
        compared = f"Compared {_count(len(self.errors), 'call')} of {layers}."
        verdict = "The port matches" if self.ok else _count(len(self.findings), "finding")
        return f"{verdict}. {compared}"

    def _notes(self) -> list[str]:
        sides = (("reference", self.unpaired), ("port", self.unpaired_in_port))
        notes = [f"No partner, in the {side}: {listed(names)}." for side, names in sides if names]
        return notes + [
            f"Not checked, in {listed(each.layer for each in group)}: {printable(group[0].cause)}."
            for group in _grouped(self.unchecked)[:MOST_ENTRIES]
        ]


def _grouped(findings: list[Finding]) -> list[list[Finding]]:
    groups: dict[tuple[str, str], list[Finding]] = {}
    for finding in findings:
        groups.setdefault((finding.cause, finding.fix), []).append(finding)
    return list(groups.values())


def _entry(group: list[Finding], place_of_fix: str) -> Iterator[str]:
    yield listed(finding.layer for finding in group)
    yield f"  cause: {printable(group[0].cause)}"
    fix = without_boilerplate(group[0].fix).splitlines()
    code = [line for line in fix if not line.startswith("#")] or [fix[0].removeprefix("# ")]
    if len(code) > LONGEST_FIX:
        code = [f"a composed layer: print({place_of_fix})"]
    yield "  fix:   " + "\n         ".join(code)


def _table_row(group: list[Finding]) -> str:
    names = "<br>".join(f"<code>{escape(shown(finding.layer))}</code>" for finding in group[:6])
    if len(group) > 6:
        rest = escape(listed((finding.layer for finding in group[6:]), len(group)))
        names += f"<details><summary>{len(group) - 6} more</summary>{rest}</details>"
    code = without_boilerplate(group[0].fix)
    block = '<pre style="white-space: pre-wrap; margin: 0">{}</pre>'
    fix = block.format(escape(code))
    if code.count("\n") >= LONGEST_FIX:
        whole = block.format(escape(group[0].fix))
        fix = f"<details><summary>A composed layer</summary>{whole}</details>"
    return _row("td", names, escape(printable(group[0].cause)), fix)


def _row(tag: str, *cells: str) -> str:
    style = "text-align: left; vertical-align: top"
    return "<tr>" + "".join(f'<{tag} style="{style}">{cell}</{tag}>' for cell in cells) + "</tr>\n"


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
