import shutil

import pytest
from planting import ROOT, book_page, save


@pytest.fixture
def clone(tmp_path, monkeypatch):
    """A book of one recipe, not yet translated. Gives the recipe's path."""
    for name in ("book/recipe-template.ipynb", "zh/glossary.md"):
        (tmp_path / name).parent.mkdir()
        shutil.copy(ROOT / name, tmp_path / name)
    (tmp_path / "_config.yml").write_text("title: Book")
    (tmp_path / "_toc.yml").write_text("chapters:\n- file: notebooks/sums/page\n")
    monkeypatch.chdir(tmp_path)
    document = book_page("The sum of the numbers 1 and 2 is `3`,\nas [this page](other.md) says.")
    return save(document, tmp_path / "notebooks/sums/page.ipynb")
