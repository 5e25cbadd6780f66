"""Turns repeated statements into loops, and the calls of a whole `Sequential` into one."""

import ast
import re
from collections import Counter
from dataclasses import dataclass
from typing import Any

from torch import nn

from tensor_recipes.porting.models.writing.bodies import Method
from tensor_recipes.porting.models.writing.members import Member
from tensor_recipes.porting.models.writing.naming import read_by
from tensor_recipes.porting.models.writing.syntax import (
    nodes_in,
    source_of,
    statements,
    unique,
    variable_name,
)

_ITEM = re.compile(r"\bself(?:\.\w+|\[\w+\])+")
_LONGEST_PERIOD = 60


def lists_in(member: Member) -> dict[str, Member]:
    return {each.code_from(member): each for each in member.walk() if each.is_list}


def with_sequences(method: Method, body: list[ast.stmt], whole: set[Member]) -> list[ast.stmt]:
    """Adds to `whole` each `Sequential` that is called in one piece."""
    variables, target = method.scope.variables, method.scope.target
    sequences = {
        c: m for c, m in lists_in(method.member).items() if type(m.module) is nn.Sequential
    }
    for code, member in sequences.items():
        uses = Counter(name for statement in body for name in read_by(statement, variables))
        length, at = len(member.names), 0
        while at + length <= len(body):
            run: list[Any] = body[at : at + length]
            inputs = [
                _only_input(each, code, place, target.is_keras) for place, each in enumerate(run)
            ]
            if all(inputs):
                results = [ast.unparse(each.targets[0]) for each in run]
                if inputs[1:] == results[:-1] and all(uses[name] == 1 for name in inputs[1:]):
                    call = target.run_sequence.format(code, inputs[0])
                    body = [
                        *body[:at],
                        *statements(f"{results[-1]} = {call}"),
                        *body[at + length :],
                    ]
                    whole.add(member)
                    variables[results[-1]].is_looped &= not variables[results[-1]].ends_sequence
            at += 1
    return body


def _only_input(statement: Any, code: str, place: int, is_keras: bool) -> str:
    call = getattr(statement, "value", None)
    if not isinstance(statement, ast.Assign) or not isinstance(call, ast.Call) or call.keywords:
        return ""
    is_item = ast.unparse(call.func) == f"{code}[{place}]" and len(call.args) == 1
    return (
        ast.unparse(call.args[0]) if is_item and isinstance(statement.targets[0], ast.Name) else ""
    )


@dataclass(frozen=True)
class _Line:
    text: str  # With {} for each index into a list of layers.
    indexes: tuple[int, ...]

    @classmethod
    def of(cls, text: str) -> "_Line":
        indexes: list[int] = []

        def hollow(item: re.Match[str]) -> str:
            indexes.extend(map(int, re.findall(r"\[(\d+)\]", item[0])))
            return re.sub(r"\[\d+\]", "[\0]", item[0])

        return cls(_ITEM.sub(hollow, text), tuple(indexes))


def with_loops(method: Method, body: list[ast.stmt]) -> list[ast.stmt]:
    taken = {node.id for each in body for node in nodes_in(each) if isinstance(node, ast.Name)}
    lengths = {code: len(member.names) for code, member in lists_in(method.member).items()}
    roller = _Roller(lengths, taken | set(method.parameters), method.scope.target.helpers)
    return statements("\n".join(roller.rolled([source_of([each]) for each in body])))


class _Roller:
    def __init__(self, lengths: dict[str, int], taken: set[str], helpers: dict[str, str]) -> None:
        self.lengths, self.taken, self.helpers = lengths, taken, helpers

    def rolled(self, texts: list[str]) -> list[str]:
        lines, done, at = list(map(_Line.of, texts)), list[str](), 0
        while at < len(lines):
            period, times, steps = self._best(lines, at)
            later = self._best(lines, at + 1) if at + 1 < len(lines) else (1, 0, ())
            if times and period * times >= later[0] * later[1]:
                done.append(self._loop(lines[at : at + period], times, steps))
                at += period * times
            else:
                done.append(texts[at])
                at += 1
        return done

    def _best(self, lines: list[_Line], start: int) -> tuple[int, int, tuple[int, ...]]:
        """The length of a repeated run, how often it comes, and each index's step."""
        best: tuple[int, int, tuple[int, ...]] = (1, 0, ())
        for period in range(1, min(_LONGEST_PERIOD, (len(lines) - start) // 2) + 1):
            if lines[start].text != lines[start + period].text:
                continue
            runs = (lines[at : at + period] for at in range(start, len(lines) - period + 1, period))
            first, times, steps = next(runs), 1, None
            for run in runs:
                if [line.text for line in run] != [line.text for line in first]:
                    break
                gaps = tuple(b - a for a, b in zip(_indexes(first), _indexes(run), strict=True))
                steps = gaps if steps is None else steps
                if gaps != tuple(step * times for step in steps):
                    break
                times += 1
            if times > 1 and (any(steps or ()) or times > 2) and period * times > best[0] * best[1]:
                best = period, times, steps or ()
        return best

    def _loop(self, lines: list[_Line], times: int, steps: tuple[int, ...]) -> str:
        starts, pieces = _indexes(lines), "\n\1".join(line.text for line in lines).split("\0")
        # Each list that the loop goes through, as the code before its index.
        lists: dict[int, str] = {}
        text = pieces[0]
        for at, (start, step) in enumerate(zip(starts, steps, strict=True)):
            if step:
                lists[at] = text[text.rindex("self") : -1]
            text += str(start) + pieces[at + 1]
        is_whole = all(
            (starts[at], steps[at], self.lengths.get(code)) == (0, 1, times)
            for at, code in lists.items()
        )
        taken = set(self.taken)
        if lists and is_whole:
            items = {code: self._name(_singular(code)) for code in dict.fromkeys(lists.values())}
            for code, item in items.items():
                text = text.replace(f"{code}[0]", item)
            over = f"zip({', '.join(items)}, strict=True)" if len(items) > 1 else next(iter(items))
            head = f"for {', '.join(items.values())} in {over}:"
        else:
            index, first = (
                self._name("index") if lists else "_",
                min((starts[at] for at in lists), default=0),
            )
            first *= all(step in (0, 1) for step in steps)
            written = (
                _position(index, s - first * d, d) for s, d in zip(starts, steps, strict=True)
            )
            text = pieces[0] + "".join(
                w + piece for w, piece in zip(written, pieces[1:], strict=True)
            )
            bounds = f"{first}, {first + times}" if first else times
            head = f"for {index} in range({bounds}):"
        inner = "\n".join(self.rolled(text.split("\n\1")))
        self.taken = taken
        return "\n    ".join([head, *inner.split("\n")])

    def _name(self, wanted: str) -> str:
        name = unique(variable_name(wanted, self.helpers), self.taken.__contains__)
        self.taken.add(name)
        return name


def _indexes(lines: list[_Line]) -> list[int]:
    return [index for line in lines for index in line.indexes]


def _position(index: str, start: int, step: int) -> str:
    if not step:
        return str(start)
    scaled = index if abs(step) == 1 else f"{abs(step)} * {index}"
    if step < 0:
        return f"{start} - {scaled}"
    return f"{scaled} + {start}" if start else scaled


def _singular(code: str) -> str:
    name = code.rpartition(".")[2]
    is_plural = (
        name.isidentifier() and name.endswith("s") and not name.endswith("ss") and len(name) > 3
    )
    return name[:-1] if is_plural else "layer"
