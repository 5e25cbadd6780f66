"""The Chinese edition: its files, and its pages in a real browser."""

import re
from pathlib import Path

import pytest
from planting import ROOT
from playwright.sync_api import expect

from tensor_recipes.recipes import read_recipe

pytestmark = pytest.mark.usefixtures("chinese")
PAGES = Path(__file__).with_name("addresses.txt").read_text().split()
RECIPE = "notebooks/padding/pad-order"
HAN = re.compile("[\u4e00-\u9fff]")
# Text that a reader sees or hears, outside code and outputs.
WORDS = """() => {
    const body = document.body.cloneNode(true);
    const english = "code, pre, samp, kbd, script, noscript, textarea, svg, [lang=en], .text_html";
    body.querySelectorAll(english).forEach((part) => part.remove());
    const walker = document.createTreeWalker(body, NodeFilter.SHOW_TEXT), found = [];
    while (walker.nextNode()) found.push(walker.currentNode.data);
    for (const name of ["alt", "aria-label", "placeholder", "title", "data-bs-title"])
        body.querySelectorAll(`[${name}]`).forEach((part) => found.push(part.getAttribute(name)));
    return found;
}"""


def test_each_page_has_a_chinese_one_with_the_same_anchors(site, chinese):
    built = [file.relative_to(chinese).as_posix() for file in chinese.rglob("*.html")]
    assert sorted(name for name in built if not name.startswith("_")) == sorted(PAGES)
    for name in set(PAGES) - {"index.html"}:  # That one only redirects.
        files = {"en": site / name, "zh-CN": chinese / name}
        pages = {code: file.read_text(encoding="utf-8") for code, file in files.items()}
        english, translated = (re.findall(r' id="([^"]+)"', page) for page in pages.values())
        assert english == translated, name
        for code, page in pages.items():
            assert f'<html lang="{code}"' in page, name
            links = re.findall(r'<link rel="alternate" hreflang="(.+?)" href="(.+?)"', page)
            assert {to: (files[code].parent / href).resolve() for to, href in links} == files
            switch = re.search(r'class="language-switch" href="(.+?)"', page)[1]
            assert {(files[code].parent / switch).resolve(), files[code]} == set(files.values())
        assert "由 AI 模型从英文翻译" in pages["zh-CN"], name


def test_every_download_has_chinese_prose_and_the_code_that_was_run(chinese):
    downloads = sorted(chinese.glob("_sources/notebooks/*/*.ipynb"))
    assert downloads
    for file in downloads:
        copy, recipe = read_recipe(file), read_recipe(ROOT / file.relative_to(chinese / "_sources"))
        assert HAN.search(copy.description), file
        assert copy.code_cells == recipe.code_cells, file


def test_the_notebook_downloads_in_chinese(tab):
    tab.goto(f"zh/{RECIPE}.html")
    with tab.expect_download() as download:
        tab.get_by_role("link", name="下载 notebook").click()
    assert download.value.suggested_filename == "pad-order.ipynb"
    assert HAN.search(read_recipe(download.value.path()).title)


@pytest.mark.parametrize("screen", ["wide", "phone"])
def test_the_switch_keeps_the_place(open_tab, address, screen):
    tab = open_tab(screen)
    tab.goto(f"{RECIPE}.html#proof")
    tab.get_by_role("link", name="中文", exact=True).click()
    tab.wait_for_url(f"{address}zh/{RECIPE}.html#proof")
    expect(tab.locator("#proof > h2")).to_contain_text("验证")
    expect(tab.locator("#proof > h2")).to_be_in_viewport()
    heading = tab.locator("#pad-one-chosen-dimension > h2")
    heading.evaluate("(heading) => heading.scrollIntoView()")
    tab.get_by_role("link", name="English", exact=True).click()
    tab.wait_for_url(f"{address}{RECIPE}.html#*")
    expect(heading).to_be_in_viewport()
    assert tab.faults == []


def test_the_switch_keeps_the_query_and_the_explorers_case(tab, address):
    tab.goto("search.html")
    tab.locator("#query").fill("F.pad")
    tab.locator("#query").press("Enter")
    tab.get_by_role("link", name="中文", exact=True).click()
    tab.wait_for_url(f"{address}zh/search.html?q=F.pad")
    layer = f"torch.nn.MaxPool2d(5)  # {'long ' * 2000}".strip()
    tab.goto("book/explorer.html")
    tab.locator("textarea[name=layer]").fill(layer)
    tab.wait_for_url(re.compile("MaxPool2d%285"))
    tab.get_by_role("link", name="中文", exact=True).click()
    expect(tab.get_by_label("层或模型")).to_have_value(layer)


@pytest.mark.parametrize(
    "page", ["book/index", "book/apis", "notebooks/padding/index", RECIPE, "search"]
)
def test_a_page_fits_a_phone_and_has_no_english_sentence(site, open_tab, page):
    tab = open_tab("phone", "dark")
    tab.goto(f"zh/{page}.html")
    assert tab.evaluate("document.documentElement.scrollWidth <= innerWidth")
    expect(tab.locator("a.language-switch")).to_be_in_viewport(ratio=1)
    left = [words for words in tab.evaluate(WORDS) if re.search(r"\w [a-z]{2,}\b", words, re.A)]
    errors = re.findall(r"<dt><code.+?</dt>", (site / "book/errors.html").read_text("utf-8"))
    quoted = re.sub("<.+?>", "", " ".join(errors))  # Error messages stay in English.
    assert [words for words in left if not HAN.search(words) and words not in quoted] == []
    assert tab.faults == []
