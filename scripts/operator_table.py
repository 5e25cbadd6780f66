"""Write the table of operators at the end of book/models.md, from the table in the source."""

from pathlib import Path

from tensor_recipes.porting.models.operators import GROUPS

PAGE = Path(__file__).resolve().parents[1] / "book/models.md"
HEAD = "| Kind | Operators |\n| --- | --- |\n"


def page() -> str:
    prose = PAGE.read_text(encoding="utf-8").partition(HEAD)[0]
    rows = (
        f"| {title} | {' '.join(f'`{name}`' for name in sorted(group))} |\n"
        for title, group in GROUPS.items()
    )
    return prose + HEAD + "".join(rows)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
