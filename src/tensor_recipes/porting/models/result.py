"""A finished port."""

import os
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from tensor_recipes.errors import PortingError
from tensor_recipes.frameworks.common.runtime import Array
from tensor_recipes.porting.comparison.report import Report


@dataclass(frozen=True, repr=False)
class PortedModel:
    code: str
    notes: list[str]
    report: Report  # Of the example and of a second size.
    _weights: dict[str, Array] = field(compare=False)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write `model.py` and `weights.safetensors`. A `model.py` that differs is not replaced."""
        from safetensors.numpy import save

        folder = Path(folder).expanduser()
        source, weights = folder / "model.py", folder / "weights.safetensors"
        contents = {weights: save(self._weights), source: self.code.encode()}
        try:
            # New weights may replace those of the same code. Other files are somebody's work.
            kept = source if source.exists() else weights
            if kept.exists() and kept.read_bytes() != contents[kept]:
                raise PortingError(
                    f"{kept} exists and differs, so nothing was saved. "
                    "Move it, or give another folder."
                )
            folder.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=folder) as staging:
                for path, content in contents.items():
                    Path(staging, path.name).write_bytes(content)
                for path in contents:
                    Path(staging, path.name).replace(path)
        except OSError as error:
            raise PortingError(
                f"The port cannot be saved in {folder}: {error.strerror}."
            ) from error

    def __repr__(self) -> str:
        lines = len(self.code.splitlines())
        return "\n".join(
            [
                f"A port of {lines} lines. {self.report.headline()}",
                *(f"- {note}" for note in self.notes),
            ]
        )
