"""The layers in a model's source: a class, a `Sequential` or Keras's functional style.

The text is parsed and never run.
"""

import ast
import builtins
from contextlib import suppress

from tensor_recipes.errors import TranslationError
from tensor_recipes.exploring.models.found import SEQUENCES, Found, Input, is_namespace, owners
from tensor_recipes.exploring.models.variables import Values, Variables, filled, stored
from tensor_recipes.exploring.words import say
from tensor_recipes.frameworks.common.given_shape import read_shape
from tensor_recipes.translation.parsing import aliases, dotted_name

Feed = Found | Input | None
_NO_LAYERS = (
    *("Parameter", "ParameterList", "ParameterTuple", "ModuleList", "ModuleDict", "CellList"),
    *("Tensor", "Size", "Model", "Variable"),
)
_BASES = {
    "nn.Module": "torch",
    "nn.Cell": "mindspore",
    "M.Module": "megengine",
    "module.Module": "megengine",
}


class PastedModel:
    def __init__(self, tree: ast.Module) -> None:
        self.layers: list[Found] = []
        self._nodes = nodes = list(ast.walk(tree))
        imports = [node for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)]
        self._aliases = {k: v for node in imports for k, v in aliases(node).items()}
        self._own = {n.name for n in nodes if isinstance(n, ast.ClassDef | ast.FunctionDef)}
        self._variables = Variables(tree)
        self._values = self._variables.of_module
        self._feeds: dict[str, Feed] = {}  # By variable.
        self._block(tree.body, "", is_top=True)

    @property
    def framework(self) -> str | None:
        """The one that the base classes name, as `nn.Cell` does."""
        classes = [node for node in self._nodes if isinstance(node, ast.ClassDef)]
        bases = [".".join(dotted_name(b).split(".")[-2:]) for c in classes for b in c.bases]
        named = {_BASES[base] for base in bases if base in _BASES}
        return named.pop() if len(named) == 1 else None

    def _block(self, statements: list[ast.stmt], owner: str, is_top: bool = False) -> None:
        for statement in statements:
            start = Input() if is_top else None  # Elsewhere a sequence may be any part of a model.
            match statement:
                case ast.ClassDef(name, body=body):
                    members = self._variables.of_class(statement)
                    self._scope(body, name, self._variables.of_module | members)
                case ast.FunctionDef(body=body):
                    values = self._variables.of_function(statement, owner, self._values)
                    self._scope(body, owner, values)
                case ast.Assign([target], value) | ast.AnnAssign(target, value=ast.expr() as value):
                    name = ast.unparse(target)
                    is_member = name.startswith("self.")
                    label = name.replace("self", owner, 1).lstrip(".") if is_member else ""
                    is_part = is_member and self._is_made_elsewhere(value)
                    fed = (self._member if is_part else self._expression)(value, label, start)
                    self._forget(statement)
                    self._feeds[name] = fed
                case ast.Expr(ast.Call(ast.Attribute(model, "add" | "append"), [added])):
                    name = ast.unparse(model)
                    self._feeds[name] = self._member(added, "", self._feeds.get(name))
                case ast.Expr(value) | ast.Return(ast.expr() as value):
                    self._expression(value, "", start)
                case _:  # A loop or a branch: what feeds its layers is not known.
                    self._branch(statement, owner)

    def _branch(self, node: ast.AST, owner: str) -> None:
        for child in ast.iter_child_nodes(node):
            self._feeds = {}
            if isinstance(child, ast.stmt):
                self._block([child], owner)
            elif isinstance(child, ast.expr):
                self._expression(child, "", None)
            else:
                self._branch(child, owner)
            self._feeds = {}

    def _forget(self, statement: ast.stmt) -> None:
        for name in stored(statement):
            self._feeds.pop(name, None)

    def _scope(self, body: list[ast.stmt], owner: str, values: Values) -> None:
        outer, self._values, self._feeds = self._values, values, {}
        self._block(body, owner)
        self._values, self._feeds = outer, {}

    def _expression(self, node: ast.expr, name: str, start: Feed) -> Feed:
        """Records the layers in it, and returns what its value comes from."""
        match node:
            case ast.Name(variable):
                return self._feeds.get(variable)
            case ast.Call(ast.Call() as layer, [given]):
                return self._member(layer, name, self._expression(given, "", None))
            case ast.Call(function) if self._last_name(function) in SEQUENCES:
                return self._sequence(node, name, start)
            case ast.Call(function) if self._last_name(function) in ("Input", "InputLayer"):
                return self._input(node)
            case ast.Call(function) if self._is_layer(self._full_name(function)):
                return self._record(node, name, None)
        self._inside(node, name)
        return None

    def _inside(self, node: ast.AST, name: str) -> None:
        outer = self._values
        if isinstance(node, ast.Lambda):
            self._values = {}
        for child in ast.iter_child_nodes(node):
            if isinstance(child, ast.expr):
                self._expression(child, name, None)
            else:
                self._inside(child, name)
        self._values = outer

    def _sequence(self, node: ast.Call, name: str, fed: Feed) -> Feed:
        members = [*node.args, *(k.value for k in node.keywords if k.arg == "layers")]
        match members:
            case [ast.List(items) | ast.Tuple(items)] | [
                ast.Call(ast.Name("OrderedDict"), [ast.List(items)])
            ]:
                members = items
        for number, member in enumerate(members):
            label = str(number)
            match member:
                case ast.Tuple([ast.Constant(str() as label), named]):
                    member = named
            fed = self._member(member, f"{name}.{label}" if name else label, fed)
        return fed

    def _member(self, node: ast.expr, name: str, fed: Feed) -> Feed:
        """A value that is used as a layer, so even an unknown one is listed."""
        if not isinstance(node, ast.Call):
            self._inside(node, name)
            return None
        last = self._last_name(node.func)
        if last in (*SEQUENCES, "Input", "InputLayer"):
            return self._expression(node, name, fed)
        if not last or dotted_name(node.func).removeprefix("self.") in self._own:
            self._inside(node, name)
            return None
        return self._record(node, name, fed)

    def _input(self, node: ast.Call) -> Input:
        shapes = [k.value for k in node.keywords if k.arg in ("shape", "input_shape")]
        for given in [*node.args, *shapes][:1]:
            with suppress(TranslationError, ValueError, TypeError):
                return Input(read_shape((None, *ast.literal_eval(self._filled(given)[0]))))
        return Input()

    def _record(self, node: ast.Call, name: str, fed: Feed) -> Found:
        dotted, arguments = self._full_name(node.func), list(node.args)
        is_function = owners(dotted) and dotted.rpartition(".")[2][0].islower()
        if arguments and is_function:  # Its first argument is its input.
            fed = self._expression(arguments[0], "", None)
            arguments[0] = ast.Name("x")
        call, assumed = self._filled(ast.Call(ast.Name(dotted), arguments, node.keywords))
        if not owners(dotted):  # Known layers may be among its arguments.
            self._inside(node, name)
        self.layers.append(Found(name or say("line {line}", line=node.lineno), call, fed, assumed))
        return self.layers[-1]

    def _filled(self, node: ast.expr) -> tuple[str, tuple[str, ...]]:
        """As text with each known variable's value, and the arguments that this relies on."""
        value = filled(node, self._values)
        return ast.unparse(value.node), tuple(sorted(value.assumed))

    def _full_name(self, node: ast.expr) -> str:
        first, dot, rest = dotted_name(node).partition(".")
        return self._aliases.get(first, first) + dot + rest

    def _last_name(self, node: ast.expr) -> str:
        return self._full_name(node).rpartition(".")[2]

    def _is_made_elsewhere(self, node: ast.expr) -> bool:
        """Such as `conv3x3(8, 8)`, whose code was not pasted."""
        name = dotted_name(node.func) if isinstance(node, ast.Call) else ""
        is_plumbing = hasattr(builtins, name) or name in _NO_LAYERS
        return bool(name) and "." not in name.removeprefix("self.") and not is_plumbing

    def _is_layer(self, dotted: str) -> bool:
        prefix, _, name = dotted.rpartition(".")
        if not prefix:
            return name[:1].isupper() and name not in self._own and bool(owners(name))
        is_plumbing = name in _NO_LAYERS or name.endswith("Loss")
        is_operation = name[0].isupper() or prefix.endswith(("F", "functional"))
        return bool(owners(dotted)) or (is_namespace(prefix) and is_operation and not is_plumbing)
