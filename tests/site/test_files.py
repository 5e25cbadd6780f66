"""What can be told from the built files, without a browser."""

import json
import re
from functools import cache
from html import unescape
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from bs4 import BeautifulSoup
from planting import ROOT

from tensor_recipes.mentions import apis_explained, errors_shown
from tensor_recipes.publishing.contents import read_contents
from tensor_recipes.publishing.listings import code, literal
from tensor_recipes.publishing.npm import fetch
from tensor_recipes.recipes import Recipe

CONTENTS = read_contents(ROOT)
PUBLISHED = Path(__file__).with_name("addresses.txt").read_text().split()


@pytest.fixture(scope="module")
def sources(site):
    files = [file for file in site.rglob("*.html") if "_static" not in file.parts]
    return {file: file.read_text(encoding="utf-8") for file in files}


@pytest.fixture(scope="module")
def pages(sources):
    """Without the menu and the colors of code, which would take most of the time to parse."""
    bulk = re.compile(r'<nav class="bd-links.+?</nav>|<span class="\w{1,3}">([^<]*)</span>', re.S)
    return {
        file: BeautifulSoup(bulk.sub(r"\1", text), "html.parser") for file, text in sources.items()
    }


def test_published_addresses_keep_working_and_new_ones_are_listed(site, pages):
    """test_chinese.py holds zh/ to the same list."""
    built = [file.relative_to(site).as_posix() for file in pages]
    assert sorted(name for name in built if not name.startswith("zh/")) == sorted(PUBLISHED)


def test_no_link_is_broken(site, sources):
    def values(names, text):
        tags = " ".join(re.findall(r"<\w[^<>]*>", text))
        return set(map(unescape, re.findall(rf'\s(?:{names})="([^"]*)"', tags)))

    @cache
    def find(folder, path):
        target = (folder / unquote(path)).resolve()
        return target.is_file() and target.is_relative_to(site) and target

    anchors = {file: values("id", text) for file, text in sources.items()}
    broken = []
    for file, text in sources.items():
        for link in map(urlsplit, values("href|src|action", text)):
            if link.scheme:
                continue
            target = find(file.parent, link.path) if link.path else file
            if not target or (link.fragment and unquote(link.fragment) not in anchors[target]):
                broken.append((file.name, link.geturl()))
    assert find.cache_info().currsize > len(sources) and broken == []


def test_every_page_has_a_description_and_every_picture_alt_text(site, pages):
    for file, page in pages.items():
        # Chinese says the same in a third of the characters.
        scale = 3 if file.is_relative_to(site / "zh") else 1
        if file not in (site / "index.html", site / "zh/index.html"):  # They only redirect.
            assert len(page.select_one("meta[name=description]")["content"]) > 30 / scale, file
        for image in page.select("article img"):
            assert len(image["alt"]) > 10 / scale, file
            assert not image["alt"].endswith((".svg", ".png")), file


def test_every_recipe_shows_its_versions_and_offers_itself(site, pages):
    for recipe in CONTENTS.recipes:
        file = site / f"{CONTENTS.name(recipe.path)}.html"
        byline = pages[file].select_one(".byline")
        assert any(version in byline.text for version in recipe.metadata["run_with"].values())
        download = file.parent / byline.select_one("a[download]")["href"]
        assert download.read_bytes() == recipe.path.read_bytes()


@pytest.mark.parametrize(
    ("index", "entry", "recipe"),
    [
        ("errors", "At least one stride in the given numpy array", "numpy-to-tensor"),
        ("errors", "multi-target not supported", "cross-entropy-targets"),
        ("apis", "torch.nn.MaxUnpool2d", "max-unpool"),
        ("apis", "mindspore.nn.MaxPool2d", "defaults-layout-nan"),
        ("apis", ".register_forward_hook", "collect-activations"),
    ],
)
def test_the_indexes_lead_to_the_recipe(site, pages, index, entry, recipe):
    links = []
    for term in pages[site / f"book/{index}.html"].select("article dt"):
        for sibling in term.find_next_siblings() if entry in term.text else ():
            if sibling.name == "dt":
                break
            links += [Path(link["href"]).stem for link in sibling.select("a")]
    assert recipe in links


@pytest.mark.parametrize(
    ("api", "recipe"),
    [
        ("torch.nn.MaxUnpool2d", "max-unpool"),
        ("torch.nn.Embedding", "embedding"),
        ("torch.nn.Unfold", "what-unfold-extracts"),
        ("torch.nn.functional.pad", "pad-order"),
        ("torch.utils.data.DataLoader", "dataset-and-dataloader"),
        ("torch.from_numpy", "numpy-to-tensor"),
        ("torch.cat", "cat-and-stack"),
        (".detach", "clone-and-detach"),
    ],
)
def test_an_apis_main_recipe_comes_first(site, pages, api, recipe):
    terms = pages[site / "book/apis.html"].select("article dt")
    term = next(term for term in terms if term.text.strip() == api)
    assert Path(term.find_next("a")["href"]).stem == recipe


def test_each_passage_that_search_can_show_is_in_its_page(site, pages):
    def letters(text):
        return re.sub(r"\W", "", text)

    for name in json.loads((site / "_search/index.json").read_bytes())["names"]:
        by_id = {tag["id"]: tag for tag in pages[site / f"{name}.html"].select("[id]")}
        for passage in json.loads((site / f"_search/{name}.json").read_bytes())["passages"]:
            assert passage["anchor"] in by_id, (name, passage)
            if passage["kind"] != "wording":
                assert letters(passage["text"]) in letters(by_id[passage["anchor"]].text), name


def test_minisearch_is_its_own_build(npm, tmp_path):
    """It is committed, so that search needs no npm."""
    files = ["dist/es/index.js", "LICENSE.txt"]
    (tmp_path / "dist/es").mkdir(parents=True)
    integrity = (
        "sha512-dqT2XBYUOZOiC5t2HRnwADjhNS2cecp9u+TJRiJ1Qp/f5qjkeT5APcGPjHw+bz89"
        "Ms8Jp+cG4AlE+QZ/QnDglg=="
    )
    fetch("minisearch@7.2.0", integrity, files, tmp_path)
    for file in files:
        ours = ROOT / "book/_static/minisearch" / Path(file).name
        assert ours.read_bytes() == (tmp_path / file).read_bytes()


def test_what_search_bundles_has_its_license(site):
    for file, words in [
        ("_static/minisearch/LICENSE.txt", "Permission is hereby granted"),
        ("_static/search/stemmer-license.txt", "Martin Porter"),
        ("_search/opencc-license.txt", "Apache License"),
    ]:
        assert words in (site / file).read_text(encoding="utf-8")


def test_mentions_are_read_from_the_cells():
    source = "import torch.nn.functional as F\nF.pad(F.relu(x)).view(1)\n[].append(1)"
    outputs = [
        {"output_type": "error", "ename": "ValueError", "evalue": "\x1b[1mtwo\n lines"},
        {"output_type": "stream", "text": ["fine\n", "UserWarning: careful\n"]},
    ]
    cells = [
        {"cell_type": "markdown", "source": "`F.pad`, `view` and `append`; relu is not quoted."},
        {"cell_type": "code", "source": source, "outputs": outputs},
    ]
    recipe = Recipe(Path("a.ipynb"), {"metadata": {}, "cells": cells})
    assert apis_explained(recipe) == [".view", "torch.nn.functional.pad"]
    assert errors_shown(recipe) == ["ValueError: two lines", "UserWarning: careful"]


def test_a_recipes_text_stays_text_in_a_listing():
    from markdown_it import MarkdownIt

    text = "<img src=x> *a* [b](c) ` {d}"
    for markdown in (literal(text), code(text)):
        page = BeautifulSoup(MarkdownIt().render(markdown), "html.parser")
        assert page.text.strip() == text
