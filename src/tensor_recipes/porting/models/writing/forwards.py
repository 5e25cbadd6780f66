"""One forward method for all the calls of all the members of a class."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import combinations
from typing import Any

from tensor_recipes.porting.models.targets import Target
from tensor_recipes.porting.models.writing.blocks import Plan
from tensor_recipes.porting.models.writing.bodies import Method
from tensor_recipes.porting.models.writing.loops import with_loops, with_sequences
from tensor_recipes.porting.models.writing.members import Member
from tensor_recipes.porting.models.writing.merging import aligned, branched, with_steady_tests
from tensor_recipes.porting.models.writing.naming import named
from tensor_recipes.porting.models.writing.settings import Settings
from tensor_recipes.porting.models.writing.syntax import (
    rewritten,
    source_of,
)

Facts = dict[str, set[Any]]  # Code, and the versions for which it is true.


class Forwards:
    def __init__(
        self, groups: list[list[Member]], methods: list[Method], target: Target, plan: Plan
    ) -> None:
        self.target, self.plan = target, plan
        self.methods: dict[Member, list[Method]] = defaultdict(list)
        for method in methods:
            self.methods[method.member].append(method)
        self.signatures: dict[Member, list[str]] = {}
        for members in groups:
            self.signatures |= dict.fromkeys(members, self._signature(members))
        self.sequences: set[Member] = set()  # The lists that are called in one piece.
        self.bodies = {member: self._body_of(member) for member in self.methods}

    def parameters(self, members: list[Member]) -> str:
        methods = self._methods_of(members)
        return ", ".join(
            name if all(name in method.parameters for method in methods) else f"{name}=None"
            for name in self.signatures[members[0]]
        )

    def body(self, members: list[Member], settings: Settings) -> list[ast.stmt]:
        bodies = {member: self.bodies[member] for member in members if member in self.bodies}
        signature = self.signatures[members[0]]
        passed: Facts = {}
        for name in signature:
            given = {(m.member, name in m.parameters) for m in self._methods_of(members)}
            if len(given) == len(bodies):  # Else it differs from call to call, and is no help.
                passed |= _none_or_not(name, {member for member, has in given if has}, bodies)
        held: Facts = {}
        for name in dict.fromkeys(name for member in bodies for name in member.names.values()):
            having = {member for member in bodies if name in member.names.values()}
            held |= _none_or_not(f"self.{name}", having, bodies)

        def condition(chosen: frozenset[Any], among: frozenset[Any], body: list[ast.stmt]) -> str:
            words = set(re.findall(r"(?:self\.)?\w+", source_of(body)))
            used = {code: v for code, v in (held | passed).items() if code.split()[0] in words}
            absent = {code: v for code, v in held.items() if code.endswith("is None")}
            return (
                _picking(chosen, among, used | absent, 1)
                or _picking(chosen, among, passed, 2)
                or settings.condition(chosen, among, _flag_for(body), in_init=False)
            )

        rows = aligned(bodies, lambda statement: settings.skeleton(statement, False))
        body = branched(rows, frozenset(bodies), lambda row: settings.joined(row, False), condition)
        return with_steady_tests(body, signature)

    def _methods_of(self, members: list[Member]) -> list[Method]:
        return [method for member in members for method in self.methods.get(member, ())]

    def _signature(self, members: list[Member]) -> list[str]:
        """The parameters of the forward method. Those that some calls leave out come last."""
        methods = sorted(self._methods_of(members), key=lambda method: -len(method.parameters))
        names = dict.fromkeys(name for method in methods for name in method.parameters)
        sizes = {name for method in methods for name in method.sizes}
        return sorted(
            names, key=lambda name: (any(name not in m.parameters for m in methods), name in sizes)
        )

    def _body_of(self, member: Member) -> list[ast.stmt]:
        """For all the calls of one member, in either mode."""
        versions: dict[tuple[bool, frozenset[str]], list[ast.stmt]] = {}
        callees = {each.code_from(member): each for each in member.walk() if each in self.methods}
        for method in self.methods[member]:
            body = rewritten(method.body, lambda node: self._by_position(node, callees))
            body = with_sequences(method, body, self.sequences)
            body = with_loops(method, named(body, method.scope, method.parameters))
            known = versions.setdefault((method.is_training, frozenset(method.parameters)), body)
            if source_of(known) != source_of(body):
                self.plan.inlined.add(member.path)
        facts: Facts = {self.target.training: {v for v in versions if v[0]}}
        facts[f"not {self.target.training}"] = {v for v in versions if not v[0]}
        for name in self.signatures[member]:
            facts |= _none_or_not(name, {v for v in versions if name in v[1]}, versions)

        def condition(chosen: frozenset[Any], among: frozenset[Any], _: list[ast.stmt]) -> str:
            if not (code := _picking(chosen, among, facts, 2)):
                self.plan.inlined.add(member.path)
            return code or "False"

        rows = aligned(versions, ast.dump)
        return branched(rows, frozenset(versions), lambda row: next(iter(row.values())), condition)

    def _by_position(self, node: Any, callees: dict[str, Member]) -> ast.Call | None:
        if not isinstance(node, ast.Call) or not (callee := callees.get(ast.unparse(node.func))):
            return None
        keywords, arguments = {each.arg: each for each in node.keywords}, []
        sizes = {name for method in self.methods[callee] for name in method.sizes}
        for name in self.signatures[callee]:
            # Keras takes only tensors by position.
            if name not in keywords or name in sizes:
                break
            arguments.append(keywords.pop(name).value)
        return ast.Call(node.func, arguments, list(keywords.values()))


def _none_or_not(name: str, having: set[Any], everyone: Iterable[Any]) -> Facts:
    return {f"{name} is not None": having, f"{name} is None": set(everyone) - having}


def _picking(chosen: frozenset[Any], among: frozenset[Any], facts: Facts, most: int) -> str:
    """The fewest facts that together hold of just the chosen; empty if there are none."""
    for count in range(1, most + 1):
        for codes in combinations(facts, count):
            if among.intersection(*(facts[code] for code in codes)) == chosen:
                return " and ".join(codes)
    return ""


def _flag_for(body: list[ast.stmt]) -> str:
    code = source_of(body)
    if "residual" in code or re.fullmatch(r"\w+ = \w+ \+ \w+", code):
        return "use_residual"
    if "raise " in code:
        return "checks_size"
    if isinstance(body[-1], ast.Return) and not body[1:]:
        results = re.findall(r"\w+", code)
        return f"returns_{results[-1]}"
    found = re.search(r"(?:self|ops)\.(\w+)|(\w+)\(", code) or re.search(r"(\w+)", code)
    return f"use_{found[found.lastindex or 0].strip('_')}" if found else "flag"
