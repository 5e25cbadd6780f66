"""The pages in a real browser."""

from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from planting import ROOT
from playwright.sync_api import expect

from tensor_recipes.publishing.npm import fetch

PAGES = Path(__file__).with_name("addresses.txt").read_text().split()
RECIPE = "notebooks/cross-framework-pooling/same-is-not-padding-1"
# One page of each kind.
KINDS = [
    "book/index.html",
    "book/apis.html",
    "book/reference.html",
    "notebooks/hooks/index.html",
    f"{RECIPE}.html",
    "notebooks/images/tensor-to-pillow.html",
    "search.html?q=padding",
    "book/explorer.html",
    "notebooks/porting/find-the-wrong-layer.html",
]
SPILLS = """() => [...document.querySelectorAll("article *")]
    .filter((e) => !e.parentElement.closest("pre, table, details:not([open]), .scrolls"))
    .filter((e) => e.tagName !== "TABLE" && e.getBoundingClientRect().right > innerWidth + 1)
    .map((e) => e.outerHTML.slice(0, 80))"""


def test_every_page_fits_a_phone_and_needs_no_other_host(open_tab):
    tab = open_tab("phone")
    for page in PAGES:
        tab.goto(page)
        if page == "index.html":
            tab.wait_for_url("**/book/index.html")
        assert tab.evaluate("document.documentElement.scrollWidth <= innerWidth"), page
        assert tab.evaluate(SPILLS) == [], page
    assert tab.faults == []


def test_wide_code_scrolls_in_its_box_by_keyboard(open_tab):
    tab = open_tab("phone")
    tab.goto(f"{RECIPE}.html")
    tab.locator("article pre").first.press("ArrowRight")
    tab.wait_for_function("document.querySelector('article pre').scrollLeft > 0")


def test_the_menu_opens_on_a_phone(open_tab):
    tab = open_tab("phone")
    tab.goto("book/index.html")
    tab.locator("button.primary-toggle:visible").click()
    tab.locator("dialog[open]").get_by_role("link", name="Hooks", exact=True).click()
    tab.wait_for_url("**/hooks/index.html")


@pytest.fixture
def phone(open_tab):
    opened = open_tab("phone", "dark")
    opened.goto(f"{RECIPE}.html")
    yield opened
    opened.context.close()
    assert opened.faults == []


def test_the_copy_button_covers_no_code_on_a_phone(phone):
    button, text = (phone.locator(f"article {part}").first for part in (".copybtn", "pre > .kn"))
    box = button.bounding_box()
    assert box["y"] + box["height"] <= text.bounding_box()["y"]


def test_the_menu_opens_at_the_current_page(phone):
    phone.locator("button.primary-toggle:visible").click()
    expect(phone.locator("dialog[open] a.current")).to_be_in_viewport()


def test_the_contents_close_after_a_tap_and_back_returns_to_the_place(phone):
    phone.evaluate("scrollTo({top: 300, behavior: 'instant'})")
    phone.locator("button.secondary-toggle:visible").dispatch_event("click")
    link = phone.locator("dialog[open] a").nth(2)
    section = link.get_attribute("href")
    link.click()
    expect(phone.locator("dialog[open]")).to_have_count(0)
    expect(phone.locator(f"{section} > :is(h2, h3)")).to_be_in_viewport()
    phone.go_back()
    phone.wait_for_function("scrollY === 300")


def test_back_from_another_page_returns_to_the_place(phone):
    phone.evaluate("scrollTo({top: 2500, behavior: 'instant'})")
    phone.goto("book/index.html")
    phone.go_back()
    assert phone.evaluate("scrollY") == 2500


def test_the_search_box_closes_with_one_tap(phone):
    phone.locator("button.search-button:visible").click()
    expect(phone.locator("#pst-search-dialog input")).to_be_focused()
    phone.get_by_role("button", name="Close").click()
    expect(phone.locator("dialog[open]")).to_have_count(0)


def test_grad_cams_black_maps_stand_out_from_a_dark_page(phone):
    phone.goto("notebooks/hooks/grad-cam.html")
    picture = Image.open(BytesIO(phone.locator(".cell_output img").first.screenshot()))
    gray = np.asarray(picture.convert("L"))
    assert (gray > 150).mean(axis=1).max() > 0.9, "No light frame runs along the maps."


def test_each_icon_is_drawn_without_a_font(phone):
    masks = phone.locator(".fa-solid").evaluate_all(
        "icons => icons.map((icon) => getComputedStyle(icon, '::before').maskImage)"
    )
    assert len(set(masks)) == 10 and "none" not in masks
    assert not phone.evaluate("performance.getEntries().some((e) => e.name.includes('.woff'))")


def test_the_notebook_downloads(tab):
    tab.goto(f"{RECIPE}.html")
    with tab.expect_download() as download:
        tab.get_by_role("link", name="Download the notebook").click()
    assert download.value.suggested_filename == "same-is-not-padding-1.ipynb"
    assert download.value.path().read_bytes() == (ROOT / f"{RECIPE}.ipynb").read_bytes()


def test_the_copy_button_copies_the_cell(tab):
    tab.goto(f"{RECIPE}.html")
    tab.locator("button.copybtn").first.press("Enter")
    copied = tab.evaluate("navigator.clipboard.readText()")
    assert copied.strip() == tab.locator("article pre").first.inner_text().strip()


def test_drawing_code_is_folded_and_its_picture_is_not(tab):
    tab.goto(f"{RECIPE}.html")
    cell = tab.locator(".tag_hide-input").first
    assert cell.locator("img").is_visible()
    assert not cell.locator("pre").is_visible()
    cell.locator("summary").press("Enter")
    assert cell.locator("pre").is_visible()


@pytest.fixture(scope="module")
def axe(npm, tmp_path_factory):
    folder = tmp_path_factory.mktemp("axe")
    integrity = (
        "sha512-FHfa+lmNjQZfJz1q8wKqIDwC6DExcHt/pkjNQb09a3NPjCKg2rhu5qb2"
        "S4r76ASyFNNtuFooJpZe37OgudVGtQ=="
    )
    fetch("axe-core@4.14.1", integrity, ["axe.min.js"], folder)
    return folder / "axe.min.js"


@pytest.mark.parametrize(("screen", "theme"), [("wide", "light"), ("phone", "dark")])
def test_axe_finds_nothing_serious(open_tab, axe, screen, theme):
    tab, found = open_tab(screen, theme), []
    for page in KINDS:
        tab.goto(page, wait_until="networkidle")
        assert tab.evaluate("document.documentElement.dataset.theme") == theme
        if "explorer" in page:
            tab.wait_for_selector("#sides button")
        tab.add_script_tag(path=axe)
        found += [
            (
                page,
                fault["id"],
                fault["nodes"][0]["html"][:150],
                fault["nodes"][0]["failureSummary"],
            )
            for fault in tab.evaluate("axe.run({resultTypes: ['violations']})")["violations"]
            if fault["impact"] in ("serious", "critical")
        ]
    assert found == []
