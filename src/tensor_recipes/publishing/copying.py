"""`tensor-recipes notebooks`: the reader's own copy of the recipes."""

from pathlib import Path

from tensor_recipes.chinese.pages import in_chinese
from tensor_recipes.errors import InputError
from tensor_recipes.recipes import book_root, notebooks_in


def copy_notebooks(target: Path, language: str = "en") -> None:
    """Copy the notebooks that `target` lacks. A file that is there is never touched."""
    root = book_root()
    # All are read first, so that a missing translation leaves no half of the book behind.
    contents = {
        target / path.relative_to(root / "notebooks"): (
            in_chinese(path, root).encode() if language == "zh" else path.read_bytes()
        )
        for path in notebooks_in(root / "notebooks")
    }
    copied, current = 0, 0
    for copy, content in contents.items():
        try:
            copy.parent.mkdir(parents=True, exist_ok=True)
            if not (copy.exists() or copy.is_symlink()):
                _write_whole(copy, content)
                copied += 1
            elif copy.is_file() and copy.read_bytes() == content:
                current += 1
            else:
                print(
                    f"Kept your {copy}, which differs from the book's. Delete it to get that one."
                )
        except OSError as error:
            raise InputError(f"Cannot write to {copy}: {error.strerror}.") from error
    print(f"Copied {copied} notebooks to {target}; {current} were already up to date.")


def _write_whole(path: Path, content: bytes) -> None:
    """Half a notebook would later be kept as the reader's edit, so it gets its name last."""
    draft = path.with_name(f".{path.name}.part")  # A run that was killed left this same name.
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
