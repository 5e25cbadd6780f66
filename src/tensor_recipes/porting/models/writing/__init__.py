"""From a model's graphs to the source of its port."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from tensor_recipes.porting.models.graph import Branch, Graph, UnportableError
from tensor_recipes.porting.models.targets import Target
from tensor_recipes.porting.models.writing.blocks import Blocks, Plan
from tensor_recipes.porting.models.writing.bodies import BodyWriter
from tensor_recipes.porting.models.writing.classes import ClassWriter
from tensor_recipes.porting.models.writing.interface import Interface
from tensor_recipes.porting.models.writing.members import Members
from tensor_recipes.porting.models.writing.source import source_file


@dataclass
class Guards:
    """What the port refuses."""

    on_branch: Callable[[Branch], str | None]  # Its message, if it is guarded.
    on_input: dict[Any, bool]  # True where the original raises too.
    in_training: str  # A message, if it cannot be trained.
    runs_eagerly: bool  # Keras must not trace it.


@dataclass
class Draft:
    code: str
    class_name: str
    members: Members
    interface: Interface


def write(graph: Graph, training: Graph | None, target: Target, guards: Guards) -> Draft:
    """`training` is given if the model's own code runs otherwise in that mode."""
    plan = Plan()
    while True:
        before = plan.size()
        draft = _draft([graph, *filter(None, [training])], target, guards, plan)
        if draft and plan.size() == before:
            return draft


def _draft(graphs: list[Graph], target: Target, guards: Guards, plan: Plan) -> Draft | None:
    """None if the plan had to change."""
    members, before = Members(graphs[0].root.module), plan.size()
    blocks = Blocks(members, target, plan)
    roots = [blocks.of(graph.root) for graph in graphs]
    for root in roots:
        blocks.settle(root)
    blocks.check_shared_weights()
    if plan.size() != before:
        return None
    members.name_all(target)
    interfaces = []
    for graph, root in zip(graphs, roots, strict=True):
        writer = BodyWriter(blocks, {}, guards.on_branch, is_training=graph is not graphs[0])
        interfaces.append(Interface(graph, root, writer))
        interfaces[-1].write(guards.on_input, guards.in_training)
        if problems := [*graph.problems, *writer.problems]:
            raise UnportableError(problems, writer.is_training)
    methods = [method for interface in interfaces for method in interface.writer.methods]
    classes = ClassWriter(members.root, methods, target, plan)
    interface, name = interfaces[0], classes.names[members.root]
    written = classes.classes(interface, guards.runs_eagerly)
    if plan.size() != before:
        return None
    return Draft(source_file(name, classes.functions(), written, target), name, members, interface)
