"""Puts the classes and the functions that they call into one formatted file."""

import re
import subprocess
import sys
import zlib
from textwrap import wrap

from tensor_recipes.frameworks.common.formatting import WIDTH
from tensor_recipes.porting.models.targets import Target
from tensor_recipes.translation.program import imports_for


def source_file(title: str, helpers: list[str], classes: list[str], target: Target) -> str:
    """`title` is the name of the model's class."""
    load = target.helpers["load"].replace("MODEL", title)
    called = _called_helpers("\n".join([*classes, load]), target)
    body = "\n\n\n".join([*called, *helpers, *classes, load])
    # A saved Keras model finds its class by this name, so two ports must not share it.
    body = body.replace('("PACKAGE")', f'("port_{zlib.crc32(body.encode()):08x}")')
    body = body.replace("** (-0.5)", "** -0.5")
    heading = f'"""{title} for {target.framework.title}, ported from PyTorch."""'
    imports = imports_for(body, target.framework) + "from safetensors.numpy import load_file"
    code = _formatted(f"{heading}\n\n{imports}\n\n\n{body}\n")
    return re.sub(r'(?m)^( +)(f?)"([^"\\]{60,})"$', _wrapped, code)


def _wrapped(message: re.Match[str]) -> str:
    """A formatter does not split a string."""
    indent, prefix, text = message.groups()
    room = WIDTH - len(indent) - 2
    parts = [text] if prefix else wrap(text, room, drop_whitespace=False, break_on_hyphens=False)
    return "\n".join(f'{indent}{prefix}"{part}"' for part in parts)


def _called_helpers(code: str, target: Target) -> list[str]:
    names: set[str] = set()
    while new := set(re.findall(r"(?<![\w.])(\w+)\(", code)) & target.helpers.keys() - names:
        names |= new
        code = "\n".join(target.helpers[name] for name in new)
    return [text for name, text in target.helpers.items() if name in names and name != "load"]


def _formatted(code: str) -> str:
    ruff = [sys.executable, "-m", "ruff", "format", "--isolated", "--no-cache", "-"]
    return subprocess.run(
        ruff, input=code, capture_output=True, encoding="utf-8", check=True
    ).stdout
