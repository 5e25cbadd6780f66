"""Finds the book's notebooks and reads their metadata. Standard library only."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tensor_recipes.errors import InputError

Json = dict[str, Any]

# What recipes import, and the name to install it by.
PACKAGES = {
    "torch": "torch",
    "mindspore": "mindspore",
    "tensorflow": "tensorflow",
    "keras": "keras",
    "megengine": "megengine",
    "tvm": "apache-tvm",
    "numpy": "numpy",
    "PIL": "pillow",
    "matplotlib": "matplotlib",
    "safetensors": "safetensors",
    "huggingface_hub": "huggingface-hub",
    "torchvision": "torchvision",
    "onnxruntime": "onnxruntime",
    "transformers": "transformers",
}
FRAMEWORKS = {
    "torch": "PyTorch",
    "mindspore": "MindSpore",
    "tensorflow": "TensorFlow",
    "keras": "Keras",
    "megengine": "MegEngine",
    "tvm": "TVM",
    "numpy": "NumPy",
    "PIL": "Pillow",
    "matplotlib": "Matplotlib",
    "safetensors": "safetensors",
}
REFERENCE_HEADING = "## Reference\n\n<!-- `tensor-recipes refresh` writes this cell. -->\n\n"
PICTURE_TYPES = {"image/svg+xml": ".svg", "image/png": ".png", "image/jpeg": ".jpg"}
# Matched as text, so that a script which a recipe hands to a child process counts too.
_IMPORT = re.compile(r"^[ \t]*(?:from[ \t]+(\w+)[\w.]*[ \t]+import|import[ \t]+([\w., \t]+))", re.M)


@dataclass(frozen=True)
class Recipe:
    path: Path
    notebook: Json
    original: "Recipe | None" = None  # What it was translated from.

    @property
    def english(self) -> "Recipe":
        return self.original or self

    @property
    def cells(self) -> list[Json]:
        return list(self.notebook["cells"])

    @property
    def code_cells(self) -> dict[int, Json]:
        """The code cells, by their place among all cells, counted from 1."""
        return {n: cell for n, cell in enumerate(self.cells, 1) if cell["cell_type"] == "code"}

    @property
    def metadata(self) -> Json:
        found = self.notebook["metadata"].get("recipe")
        return found if isinstance(found, dict) else {}

    @property
    def title(self) -> str:
        first = joined(self.cells[0]["source"]) if self.cells else ""
        heading = re.match(r"\s*# +(.+)", first)
        return heading[1].strip() if heading else ""

    @property
    def description(self) -> str:
        return str(self.metadata.get("description", ""))

    @property
    def in_book(self) -> bool:
        """Whether it is a page of this book, and not a reader's notebook or a copy."""
        root = checkout_around(self.path)
        if not root or not (root / "book/recipe-template.ipynb").is_file():
            return False
        return self.path.is_relative_to(root / "notebooks")

    @property
    def packages(self) -> list[str]:
        """The modules of `PACKAGES` that the recipe needs."""
        used = set()
        for cell in self.code_cells.values():
            used |= imported_modules(joined(cell["source"]))
        if "keras" in used:
            used.add("tensorflow")
        return [module for module in PACKAGES if module in used]


def joined(text: str | list[str]) -> str:
    """A notebook stores a text either whole or as a list of lines."""
    return text if isinstance(text, str) else "".join(text)


def imported_modules(source: str) -> set[str]:
    names = set()
    for module, listed in _IMPORT.findall(source):
        names |= {module} if module else set(re.findall(r"(?:^|,)\s*(\w+)", listed))
    return names


def is_reference(cell: Json) -> bool:
    """The generated cell of links. With anyone's own words in it, it is theirs to keep."""
    shape = re.escape(REFERENCE_HEADING) + r"(?:- \w+: \[`.*\)(?:\n|$))+"
    return cell["cell_type"] == "markdown" and bool(re.fullmatch(shape, joined(cell["source"])))


def picture_type(output: Json) -> str | None:
    return next((kind for kind in PICTURE_TYPES if kind in output.get("data", {})), None)


def alt_text(cell: Json, output: Json) -> str:
    """A picture's alt text: its own, or else the one that its cell gives MyST-NB."""
    own = _nested(output, "metadata", picture_type(output), "alt")
    return str(own or _nested(cell, "metadata", "mystnb", "image", "alt") or "").strip()


def _nested(value: Any, *keys: str | None) -> Any:
    """Metadata is typed by hand, so any level may be missing or be no mapping."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def read_recipe(path: Path) -> Recipe:
    try:
        notebook = json.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except ValueError as error:
        raise InputError(f"{path} is not a notebook: it is not valid JSON ({error}).") from error
    if not isinstance(notebook, dict) or notebook.get("nbformat") != 4:
        raise InputError(f"{path} is not a notebook in Jupyter's format 4.")
    if not isinstance(notebook.get("nbformat_minor"), int):
        raise InputError(f"{path} is not a valid notebook: it has no number for nbformat_minor.")
    return Recipe(path, notebook)


def notebooks_in(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.rglob("*.ipynb")):
        parts = path.relative_to(folder).parts
        if not any(part.startswith(".") or part in ("_build", "site-packages") for part in parts):
            yield path


def markdown_in(folder: Path) -> list[Path]:
    return [
        path
        for path in sorted(folder.rglob("*.md"))
        if not any(part.startswith((".", "_")) for part in path.relative_to(folder).parts)
    ]


def find_notebooks(paths: Iterable[Path]) -> list[Path]:
    """The notebooks that these files and folders name, each once."""
    found: list[Path] = []
    for path in paths:
        if not path.exists():
            raise InputError(f"{path} does not exist.")
        if path.is_file() and path.suffix != ".ipynb":
            raise InputError(f"{path} is not a notebook: its name does not end in .ipynb.")
        matches = list(notebooks_in(path)) if path.is_dir() else [path]
        if not matches:
            raise InputError(f"There is no notebook in {path}.")
        found += matches
    for path in found:
        if not path.is_file():
            raise InputError(f"{path} is not a notebook: it is no file, nor a link to one.")
    return list(dict.fromkeys(path.resolve() for path in found))


def checkout_around(path: Path) -> Path | None:
    """The copy of the book that holds this path, if any."""
    for folder in (path, *path.parents):
        if (folder / "_toc.yml").is_file() and (folder / "notebooks").is_dir():
            return folder
    return None


def installed_book() -> Path:
    """The book's sources that came with this package: in the wheel, or around `src`."""
    package = Path(__file__).resolve().parent
    return package / "_book" if (package / "_book").is_dir() else package.parents[1]


def book_root() -> Path:
    """The checkout that we are in, or else the installed book."""
    checkout = checkout_around(Path.cwd())
    return checkout if checkout and (checkout / "book").is_dir() else installed_book()
