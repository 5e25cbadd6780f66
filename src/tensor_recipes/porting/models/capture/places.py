"""Where in the model's source a call is made, read from the running frames."""

import dis
import sys
from bisect import bisect_right
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from types import CodeType, FrameType

import sympy
import torch

from tensor_recipes.porting.models.graph import Place

_PYTORCH = str(Path(torch.__file__).parent)
_OURS = str(Path(__file__).parents[3])
_SYMPY = str(Path(sympy.__file__).parent)
_RETURNS = ("RETURN_VALUE",)


@lru_cache
def is_model_source(file: str) -> bool:
    """PyTorch's own modules count, since a Transformer layer is ported from its source."""
    if file.startswith(_PYTORCH):
        return Path(file).parent.name == "modules" and Path(file).name != "module.py"
    return not file.startswith((_OURS, _SYMPY)) and Path(file).name != "contextlib.py"


def model_frames(boundary: CodeType) -> Iterator[FrameType]:
    """From the innermost outward, up to the frame of `boundary` that called this module."""
    frame: FrameType | None = sys._getframe(1)
    has_begun = False
    while frame and not (has_begun and frame.f_code is boundary):
        if is_model_source(frame.f_code.co_filename):
            has_begun = True
            yield frame
        frame = frame.f_back


def place_of(frames: list[FrameType]) -> Place:
    if not frames:
        return Place()
    names: tuple[str, ...] = ()
    for frame in frames:
        if (names := _stored_in(frame.f_code, frame.f_lasti)) != _RETURNS:
            break
    else:
        names = ()
    old_value = ""
    if len(names) == 1 and isinstance(old := frame.f_locals.get(names[0]), torch.Tensor):
        others = (name for name, held in frame.f_locals.items() if held is old)
        old_value = next((name for name in others if name != names[0]), "")
    numbers = tuple(item for item in frames[0].f_locals.items() if type(item[1]) in (int, float))
    return Place(frames[0].f_code.co_filename, frames[0].f_lineno, names, old_value, numbers)


@lru_cache(maxsize=4096)
def _stored_in(code: CodeType, offset: int) -> tuple[str, ...]:
    """The variables that take the result of the instruction at this offset."""
    instructions = _instructions(code)
    at = bisect_right(instructions, offset, key=lambda instruction: instruction.offset)
    if instructions[at - 1].opname == "PRECALL":  # Python 3.11 may make the call there.
        at += 1
    names: list[str] = []
    wanted = 1
    for instruction in instructions[at:]:
        if instruction.opname == "UNPACK_SEQUENCE":
            wanted += instruction.argval - 1
        elif instruction.opname in ("STORE_FAST", "STORE_DEREF"):
            names.append(instruction.argval)
            if len(names) == wanted:
                return tuple(names)
        elif instruction.opname != "JUMP_FORWARD":
            return _RETURNS if instruction.opname in _RETURNS else ()
        else:
            return _stored_in(code, instruction.argval - 1)
    return ()


@lru_cache(maxsize=1024)
def _instructions(code: CodeType) -> list[dis.Instruction]:
    return [each for each in dis.get_instructions(code) if each.opname != "EXTENDED_ARG"]
