"""One layer on its way to another framework: its verdict, its code and its notes."""

from dataclasses import dataclass

from tensor_recipes.exploring.advice import in_page_words
from tensor_recipes.exploring.grids import Json
from tensor_recipes.exploring.verdict import PortVerdict, judge
from tensor_recipes.frameworks.common.framework import Framework, Reading
from tensor_recipes.layers import Shape
from tensor_recipes.translation import Translation, obvious_port, translate
from tensor_recipes.translation.obvious import ObviousPort
from tensor_recipes.translation.reading import read


@dataclass(frozen=True)
class Case:
    reading: Reading
    obvious: ObviousPort
    translation: Translation
    verdict: PortVerdict

    def as_json(self) -> Json:
        notes = dict.fromkeys([*self.obvious.notes, *self.translation.notes])
        return {
            "verdict": self.verdict.text,
            "kind": self.verdict.kind,
            "port": self.obvious.call,
            "code": self.translation.code,
            "shape": self.translation.output_shape and str(self.translation.output_shape),
            "notes": list(map(in_page_words, notes)),
        }


def study(
    call: str,
    shape: Shape | None,
    source: Framework | None,
    target: Framework,
    use_same: bool,
    on_input: str,
) -> Case:
    request = call, target.name, shape, source.name if source else None
    reading = read(call, shape, source)
    translation, obvious = translate(*request), obvious_port(*request, use_same)
    return Case(reading, obvious, translation, judge(reading, obvious, target, on_input))
