"""One class for all the members that share a class in the original."""

import ast
import re
from collections import defaultdict
from itertools import groupby
from textwrap import indent
from typing import Any

from tensor_recipes.frameworks.common.apis import REQUIRED
from tensor_recipes.frameworks.torch import runtime
from tensor_recipes.porting.models.targets import Target
from tensor_recipes.porting.models.writing.blocks import Plan
from tensor_recipes.porting.models.writing.bodies import Method
from tensor_recipes.porting.models.writing.forwards import Forwards
from tensor_recipes.porting.models.writing.grouping import groups_in, name_for
from tensor_recipes.porting.models.writing.interface import Interface
from tensor_recipes.porting.models.writing.members import Member
from tensor_recipes.porting.models.writing.merging import branched
from tensor_recipes.porting.models.writing.naming import with_direct_return
from tensor_recipes.porting.models.writing.settings import Settings
from tensor_recipes.porting.models.writing.syntax import (
    expression,
    nodes_in,
    source_of,
    statements,
    unique,
)

_EAGER_COMPILE = '''\
def compile(self, *args, **kwargs):
    """The code needs its sizes as numbers, which they are not in a traced graph."""
    super().compile(*args, **kwargs | {"run_eagerly": True})'''
_POSITIONAL = {"build": ["shape"], "Input": ["shape"], "range": ["depth"], "pad": ["", "padding"]}


class ClassWriter:
    def __init__(self, root: Member, methods: list[Method], target: Target, plan: Plan) -> None:
        self.root, self.target = root, target
        self.templates = target.framework.writer.templates
        self.groups = groups_in(root)
        self.forwards = Forwards(self.groups, methods, target, plan)
        self.names: dict[Member, str] = {}
        self.settings: dict[str, Settings] = {}
        self.helpers: dict[str, str] = {}  # The translator's, each with its name here.
        taken = {*target.helpers}
        for members in reversed(self.groups):
            name = unique(name_for(members[0]), taken.__contains__, "")
            taken.add(name)
            self.names |= dict.fromkeys(members, name)

    def classes(self, interface: Interface, runs_eagerly: bool) -> list[str]:
        """Those that others need come first."""
        written = []
        for members in self.groups:
            name = self.names[members[0]]
            settings = self.settings[name] = Settings(members, self.target, self._positional)
            if members[0].leaf:
                init, parameters, forward = self._composed(members, settings)
            else:
                init = self._init(members, settings)
                parameters = self.forwards.parameters(members)
                forward = self.forwards.body(members, settings)
            code = source_of(with_direct_return(forward))
            code = re.sub(r"(?m)^( *return )\((.*[^,])\)$", _bare_tuple, code)
            lines = [*(f"self.{each} = {each}" for each in settings.kept), source_of(init)]
            if "seed=self.seeds" in code:
                lines.append("self.seeds = keras.random.SeedGenerator()")
            uses_mode = bool(re.search(r"\bif .*(?<![\w.])training\b", code))
            heading, docstring, compiling = f"class {name}({self.templates.module}):", "", ""
            if members[0] is self.root:
                decorator = self.templates.decorator.format("PACKAGE")
                heading = f"{decorator}\nclass {name}({self.target.model}):"
                parameters, docstring = ", ".join(interface.parameters), interface.docstring()
                uses_mode = True
                if self.target.is_keras and interface.takes_flags:
                    lines.append("self._allow_non_tensor_positional_args = True")
                if runs_eagerly:
                    lines.append("self.run_eagerly = True")
                    compiling = _EAGER_COMPILE
            parts = (
                docstring,
                self._init_method(settings, lines),
                compiling,
                self._forward_method(parameters, code, uses_mode),
            )
            body = "\n\n".join(filter(None, parts)) or "pass"
            written.append(f"{heading.lstrip()}\n{_indented([body])}")
        return written

    def _init_method(self, settings: Settings, lines: list[str]) -> str:
        if not any(lines):
            return ""
        own, passed_on = self.templates.init
        defaults = {each: settings.default(each) for each in settings.in_order()}
        arguments = (
            each if value is ... else f"{each}={value}" for each, value in defaults.items()
        )
        own = own.replace("self", ", ".join(["self", *arguments]))
        lines = [f"super().__init__({passed_on})", *lines, self.target.end_of_init]
        return f"def __init__({own}):\n{_indented(lines)}"

    def _forward_method(self, parameters: str, code: str, uses_mode: bool) -> str:
        mode = "training=None" if self.target.is_keras and uses_mode else ""
        every = ", ".join(filter(None, ["self", parameters, mode]))
        return code and f"def {self.templates.forward}({every}):\n{_indented([code])}"

    def _init(self, members: list[Member], settings: Settings) -> list[ast.stmt]:
        assignments: dict[str, dict[Member, str]] = defaultdict(dict)
        for member in sorted(members, key=lambda member: -len(member.names)):
            for key, tensor in member.weights.items():
                assignments[member.names[key]][member] = self._weight(tensor)
            for child in member.used_children():
                assignments[member.names[child.key]][member] = self._constructor(child)
        rows = {
            name: self._filled_in(
                {m: statements(f"self.{name} = {code}")[0] for m, code in codes.items()}
            )
            for name, codes in assignments.items()
        }
        for name, own in rows.items():
            settings.offer(name, own)
        return [
            statement
            for name, own in rows.items()
            for statement in self._assignment(name, own, members, settings)
        ]

    def _assignment(
        self, name: str, own: dict[Member, ast.stmt], members: list[Member], settings: Settings
    ) -> list[ast.stmt]:
        """Of one attribute, with a branch for each form that it takes."""
        by_form: dict[str, dict[Member, ast.stmt]] = defaultdict(dict)
        for member, statement in own.items():
            by_form[settings.skeleton(statement, True)][member] = statement
        for member in members:
            if member not in own:
                [by_form["absent"][member]] = statements(f"self.{name} = None")

        def condition(chosen: frozenset[Any], among: frozenset[Any], body: list[ast.stmt]) -> str:
            hint = f"use_{name}" if "absent" in by_form else f"{name}_is_{_kind_in(body)}"
            return settings.condition(chosen, among, hint, in_init=True)

        def joined(row: dict[Member, ast.stmt]) -> ast.stmt:
            return self._without_defaults(settings.joined(row, True))

        return branched(list(by_form.values()), frozenset(members), joined, condition)

    def _weight(self, tensor: Any) -> str:
        dtype, trains = runtime.dtype_of(tensor), tensor.requires_grad
        flag = self.target.spell(("requires_grad", "trainable"))
        if not tensor.ndim and not self.target.is_keras:  # ops.zeros fails on an empty shape.
            return f"ms.Parameter(ms.Tensor(0, {self.target.dtype_of(dtype)}), {flag}={trains})"
        return self.target.weight.format(
            shape=tuple(tensor.shape),
            fill="ones" if tensor.numel() and bool((tensor == 1).all()) and trains else "zeros",
            dtype="" if dtype == "float32" else f", {self.target.dtype_of(dtype)}",
            frozen="" if trains else f", {flag}=False",
        )

    def _constructor(self, member: Member) -> str:
        if member.is_list:
            runs = [
                (code, len(list(run)))
                for code, run in groupby(map(self._constructor, member.used_children()))
            ]
            parts = [f"*[{code} for _ in range({n})]" if n > 1 else code for code, n in runs]
            is_one_run = len(runs) == 1 and runs[0][1] > 1
            items = parts[0][1:] if is_one_run else f"[{', '.join(parts)}]"
            is_called = member in self.forwards.sequences
            return (self.target.sequence if is_called else self.target.layers).format(items)
        code = member.leaf.constructor if member.leaf else None
        if code is None:
            name = self.names[member]
            code = f"{name}({self.settings[name].arguments_of(member)})"
        parameters = list(member.module.parameters()) if member.leaf else []
        return (
            f"frozen({code})"
            if parameters and not any(p.requires_grad for p in parameters)
            else code
        )

    def _composed(
        self, members: list[Member], settings: Settings
    ) -> tuple[list[ast.stmt], str, list[ast.stmt]]:
        """A layer that the translator builds from parts. These members differ in numbers alone."""
        parts = {member: self._parts_of(member) for member in members}
        init, forward = (
            [
                settings.joined({m: parts[m][which][at] for m in members}, not which)
                for at in range(len(parts[members[0]][which]))
            ]
            for which in (0, 1)
        )
        assert members[0].leaf
        return init, members[0].leaf.program.parameters, forward

    def _parts_of(self, member: Member) -> tuple[list[ast.stmt], list[ast.stmt]]:
        assert member.leaf
        code = "\n".join(member.leaf.program.class_lines("Layer"))
        for helper in member.leaf.program.helpers:
            # Two layers may each have another function of one name.
            name = helper.removeprefix("def ").partition("(")[0]
            taken = {*self.helpers.values(), *self.target.helpers, *self.names.values()}
            own = self.helpers.setdefault(helper, unique(name, taken.__contains__))
            code = re.sub(rf"(?<![\w.]){name}\(", f"{own}(", code)
        written: Any = statements(code)[0]
        *init, forward = written.body
        return init[0].body[1:] if init else [], forward.body

    def functions(self) -> list[str]:
        """The translator's, for the classes written so far."""
        return [f"def {name}({code.partition('(')[2]}" for code, name in self.helpers.items()]

    def _defaults(self, name: str) -> dict[str, Any]:
        if settings := self.settings.get(name):
            return {each: settings.default(each) for each in settings.in_order()}
        prefix, _, own = name.partition(".")
        api = (
            self.target.framework.layer_api(own)
            if prefix == self.target.framework.writer.prefix
            else None
        )
        return dict(api.defaults) if api else {}

    def _positional(self, call: ast.Call) -> list[str]:
        """What its arguments would be called as settings."""
        name = ast.unparse(call.func)
        if name == "built":
            kind = re.search("Dense|Normalization", ast.unparse(call.args[0]))
            return ["", f"{kind[0]} shape" if kind else "shape"]
        return _POSITIONAL.get(name.rpartition(".")[2]) or list(self._defaults(name))

    def _without_defaults(self, statement: ast.stmt) -> ast.stmt:
        for call in (node for node in nodes_in(statement) if isinstance(node, ast.Call)):
            usual = {
                k: repr(v)
                for k, v in self._defaults(ast.unparse(call.func)).items()
                if k != "pad_mode"
            }
            call.keywords = [
                k for k in call.keywords if usual.get(k.arg or "") != ast.unparse(k.value)
            ]
        return statement

    def _filled_in(self, row: dict[Member, ast.stmt]) -> dict[Member, ast.stmt]:
        """A keyword that one instance gives is written out in all, so that they have one form."""
        given: dict[str, set[str | None]] = defaultdict(set)
        calls = [
            node for each in row.values() for node in nodes_in(each) if isinstance(node, ast.Call)
        ]
        for call in calls:
            given[ast.unparse(call.func)].update(each.arg for each in call.keywords)
        for call in calls if len(row) > 1 else ():
            name, own = ast.unparse(call.func), {each.arg: each for each in call.keywords}
            if defaults := self._defaults(name):
                call.keywords = [
                    own.get(key) or ast.keyword(key, expression(repr(value)))
                    for key, value in list(defaults.items())[len(call.args) :]
                    if key in own or (key in given[name] and value not in (REQUIRED, ...))
                ]
        return row


def _kind_in(body: list[ast.stmt]) -> str:
    found = re.search(r"\b(?!SequentialCell|CellList)([A-Z]\w+)\(", source_of(body))
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", found[1]).lower() if found else "plain"


def _bare_tuple(line: re.Match[str]) -> str:
    is_tuple = isinstance(expression(line[0].removeprefix(line[1])), ast.Tuple)
    return line[1] + line[2] if is_tuple else line[0]


def _indented(lines: list[str]) -> str:
    return indent("\n".join(filter(None, lines)), "    ")
