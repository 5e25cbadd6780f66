"""The explorer, with the package's Python running in the browser."""

import json
import shlex
from urllib.parse import parse_qs, urlencode, urlsplit

import pytest
from planting import ROOT
from playwright.sync_api import expect
from sphinx.errors import ExtensionError

from tensor_recipes import TranslationError, translate
from tensor_recipes.exploring import explore
from tensor_recipes.publishing.contents import read_contents
from tensor_recipes.publishing.runtime import write_runtime

HOSTILE = """<img src=x onerror="throw 1">'; `id` $(id)"""
expect.set_options(timeout=90_000)


def settled(tab):
    tab.wait_for_selector("#status[aria-busy=false]")
    return tab.inner_text("#status")


def outputs(tab):
    return [
        side.locator("button").all_inner_texts() for side in tab.locator("#sides section").all()
    ]


@pytest.fixture(scope="module")
def running(npm, open_tab):
    """One tab for most tests, since Python takes seconds to start."""
    tab = open_tab("phone")
    tab.goto("notebooks/cross-framework-pooling/same-is-not-padding-1.html")
    assert not tab.evaluate("performance.getEntries().some((e) => e.name.includes('runtime'))")
    tab.get_by_role("link", name="Try it in the explorer").click()
    expect(tab.locator("progress")).to_be_visible()
    settled(tab)
    tab.first_outputs = outputs(tab)
    tab.first_controls = tab.evaluate("Object.fromEntries(new FormData(settings))")
    yield tab
    assert tab.faults == []


def enter(tab, layer, to):
    tab.select_option("[name=to]", to)
    tab.fill("[name=layer]", layer)
    return settled(tab)


def test_a_recipe_opens_its_own_case(running):
    assert running.first_outputs == [
        ["-1", "-2 ≠", "-5 ≠", "-6 ≠"],
        ["-1", "-3 ≠", "-9 ≠", "-11 ≠"],
    ]
    shown = {"kind": "max", "mode": "padding", "kernel": "3", "stride": "2", "padding": "1"}
    assert running.first_controls.items() >= shown.items()


def test_choosing_an_output_shows_its_window_on_both_sides(running):
    enter(running, "torch.nn.MaxPool2d(3, 2, 1)", "keras")
    running.locator("#sides button").first.press("Enter")
    sides = running.locator("#sides section").all()
    read = [" ".join(side.locator("td.read.value").all_inner_texts()) for side in sides]
    assert read == ["-1 -2 -5 -6", "-1 -2 -3 -5 -6 -7 -9 -10 -11"]
    assert running.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_the_code_is_the_translators_and_copies(running):
    layer = "torch.nn.AvgPool2d(3, 2, 1, ceil_mode=True)"
    enter(running, layer, "keras")
    running.click("#code .copybtn")
    copied = running.evaluate("navigator.clipboard.readText()")
    assert copied.strip() == translate(layer, "keras").code.strip()


def test_the_controls_write_the_layer_and_the_address(running):
    enter(running, "mindspore.nn.Conv2d(4, 8, 3, 2, 'pad', 1, has_bias=True)", "torch")
    running.evaluate("document.querySelector('#builder').open = true")
    assert running.locator("[name=output_padding]").is_hidden()
    assert running.locator("[name=mode] :enabled").all_inner_texts() == ["padding", "same", "valid"]
    for name, number in [("kernel", "5"), ("stride", "3")]:
        running.press(f"[name={name}]", "ControlOrMeta+a")  # In Firefox, `fill` would append.
        running.keyboard.type(number)
    running.select_option("[name=mode]", "same")
    settled(running)
    assert running.locator("[name=padding]").is_hidden()
    running.select_option("[name=mode]", "padding")
    settled(running)
    edited = 'mindspore.nn.Conv2d(4, 8, 5, 3, "pad", 1, has_bias=True)'
    assert running.input_value("[name=layer]") == edited
    assert parse_qs(urlsplit(running.url).query)["layer"] == [edited]


def test_the_verdict_follows_the_shape_and_the_drawing_follows_it(running):
    enter(running, "torch.nn.MaxPool2d(2, ceil_mode=True)", "keras")
    running.fill("[name=size]", "4")
    running.fill("[name=shape]", "1,3,75,75")
    assert "37×37, and not 38×38" in settled(running)
    assert list(map(len, outputs(running))) == [9, 4]
    running.fill("[name=shape]", "1,3,16,16")
    assert "agrees on your input" in settled(running)
    grid = running.locator(".scrolls").first
    expect(grid).to_have_class("scrolls more-right")
    grid.evaluate("(box) => box.scrollTo({left: 9999, behavior: 'instant'})")
    expect(grid).to_have_class("scrolls more-left")
    running.fill("[name=shape]", "")


def test_a_slip_and_a_doubt_are_settled_by_a_press(running):
    enter(running, "nn.MaxPol2d(2)", "keras")
    running.get_by_role("button", name="MaxPool2d").click()
    assert settled(running).endswith("Which is yours?")
    running.get_by_role("button", name="From MindSpore").click()
    assert "another shape" in settled(running)
    assert parse_qs(urlsplit(running.url).query)["from"] == ["mindspore"]
    running.select_option("[name=from]", "")


def test_a_long_model_is_listed_copied_and_shared(running):
    layers = ["torch.nn.BatchNorm2d(8)", *["torch.nn.ReLU()"] * 200]
    text = f"torch.nn.Sequential({', '.join(layers)})"
    assert enter(running, text, "keras").endswith("1 would differ, 200 would agree.")
    running.click("#layers .copybtn")
    copied = running.evaluate("navigator.clipboard.readText()")
    assert copied.strip() == translate(layers[0], "keras").code.strip()
    assert running.evaluate("document.documentElement.scrollWidth <= innerWidth")
    shared = urlsplit(running.url)
    assert not shared.query
    enter(running, "torch.nn.ReLU()", "torch")
    running.evaluate("(state) => (location.hash = state)", shared.fragment)
    expect(running.locator("#status")).to_contain_text("to Keras: 1 would differ")


def test_back_from_a_recipe_returns_to_the_case_and_the_place(running):
    verdict = enter(running, "torch.nn.AvgPool2d(3, 2, 1, ceil_mode=True)", "keras")
    link = running.get_by_role("link", name="See why.").last
    link.scroll_into_view_if_needed()
    place = running.evaluate("scrollY")
    link.click()
    running.wait_for_url("**/notebooks/**")
    running.go_back()
    assert settled(running) == verdict
    assert running.evaluate("scrollY") == place > 0


def test_bad_input_gets_the_translators_message(running):
    layer = "torch.nn.MaxPool2d(3, strides=2)"
    with pytest.raises(TranslationError) as refusal:
        translate(layer, "keras")
    assert enter(running, layer, "keras") == str(refusal.value).replace("`", "")
    assert running.locator("#answer").is_hidden()
    enter(running, f"torch.nn.MaxPool2d(3, padding={HOSTILE!r})", "keras")
    assert running.locator("article img").count() == 0


def test_the_chinese_page_answers_in_chinese(npm, chinese, tab):
    case = {"layer": "torch.nn.MaxPool2d(2, ceil_mode=True)", "to": "keras", "shape": "1,3,75,75"}
    tab.goto("zh/book/explorer.html?" + urlencode(case))
    assert settled(tab) == "同名层在你的输入上输出的形状不同：37×37，而不是 38×38。"
    assert tab.locator("#sides caption").first.inner_text().startswith("输入")
    assert "英文" in tab.inner_text("#in-english")
    text = "def block(n):\n    return torch.nn.Conv2d(n, n, 3, 2, 1), torch.nn.ReLU()"
    assert enter(tab, text, "keras").endswith("1 层不一致，1 层一致。")
    assert "/zh/notebooks/" in tab.get_by_role("link", name="查看原因").evaluate("(a) => a.href")


def test_without_python_the_page_gives_the_command(tab):
    tab.route("**/manifest.json", lambda route: route.fulfill(json={"bytes": 0}))
    tab.goto("book/explorer.html?" + urlencode({"layer": HOSTILE, "to": HOSTILE, "shape": HOSTILE}))
    expect(tab.locator("#status")).to_contain_text("Run the command below")
    words = shlex.split(tab.inner_text("#command pre"))
    assert words == ["tensor-recipes", "translate", HOSTILE, "--to", "torch", f"--shape={HOSTILE}"]
    assert tab.locator("article img").count() == 0


def test_a_failed_download_leaves_one_message(npm, open_tab):
    tab = open_tab()
    tab.context.route("**/tensor_recipes.zip", lambda route: route.abort())
    tab.goto("book/explorer.html")
    assert "could not run" in settled(tab)
    assert tab.locator("progress").is_hidden()
    assert tab.locator("#command").is_visible()
    tab.context.close()


def test_without_npm_the_build_goes_on_except_in_ci(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("CI", "")
    write_runtime(tmp_path)
    assert json.loads((tmp_path / "_static/runtime/manifest.json").read_text()) == {"bytes": 0}
    assert "npm is not installed" in capsys.readouterr().err
    monkeypatch.setenv("CI", "true")
    with pytest.raises(ExtensionError, match="npm is not installed"):
        write_runtime(tmp_path)


def test_every_recipes_case_shows_something():
    recipes = [recipe for recipe in read_contents(ROOT).recipes if "explore" in recipe.metadata]
    assert len(recipes) > 10
    for recipe in recipes:
        case = recipe.metadata["explore"]
        answer = json.loads(explore(json.dumps(case)))
        assert "as you chose" not in answer["caption"], case
        if not answer.get("sides"):  # With no drawing, its point must be in the notes.
            notes = [note for part in answer.get("layers", [answer]) for note in part["notes"]]
            assert any(note.endswith(f"/{recipe.path.stem}.") for note in notes), case
