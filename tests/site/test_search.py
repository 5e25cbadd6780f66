"""Search and the indexes' filter, in a browser.

The queries catch a change that loses a result. They do not measure search on new questions.
"""

from pathlib import Path
from urllib.parse import urlencode

import pytest
import yaml

QUERIES, LOGS = (
    yaml.safe_load(Path(__file__).with_name(name).read_text(encoding="utf-8"))
    for name in ("queries.yml", "logs.yml")
)
MAT1 = LOGS[0]
LONG_LOG = "Epoch 3: 41%|████ | loss=0.693, lr=0.001\n" * 1700 + MAT1["log"]
# One call for each query: Playwright's own typing and waiting would take longer than the search.
SEARCH = """(query) => new Promise((done) => {
    const status = document.querySelector("#search-status");
    document.querySelector("#query").value = query;
    document.querySelector("#search-form").requestSubmit();
    const links = () => [...document.querySelectorAll("#search-results a")].map((a) => a.href);
    new MutationObserver(() => done(links())).observe(status, { childList: true });
})"""
# The marked passage's text, once it stands in view below the header.
MARKED = """() => {
    const target = document.querySelector("article :target");
    const top = target?.getBoundingClientRect().top;
    const isMarked = target && getComputedStyle(target).outlineStyle === "solid";
    return isMarked && top > 48 && top < innerHeight - 48 && target.innerText;
}"""


def recipes(links):
    return [link.partition("/notebooks/")[2].partition(".html")[0] for link in links]


def results(tab):
    tab.locator("#search-status", has_text="found").wait_for()
    links = tab.locator("#search-results a").evaluate_all("links => links.map((a) => a.href)")
    return recipes(links)


def marked(tab):
    return tab.wait_for_function(MARKED).json_value()


@pytest.fixture(scope="module")
def searching(open_tab):
    tab = open_tab()
    tab.goto("search.html")
    yield tab
    assert tab.faults == []


@pytest.fixture
def search(searching):
    return lambda query: recipes(searching.evaluate(SEARCH, query))


@pytest.mark.parametrize("case", QUERIES, ids=lambda case: f"{case['kind']}-{case['recipes'][0]}")
def test_the_recipe_is_in_the_first_three(search, case):
    assert set(case["recipes"]) & set(search(case["query"])[:3])


@pytest.mark.parametrize("line_break", ["\n", "\r\n", " "], ids=["unix", "windows", "one line"])
@pytest.mark.parametrize("case", LOGS, ids=lambda case: case["name"])
def test_the_real_error_is_found_in_a_log(search, searching, case, line_break):
    assert case["recipe"] in search(case["log"].replace("\n", line_break))[:3]
    assert case["error"] in searching.locator("#search-results .excerpt").first.inner_text()


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("unsqeeze", "unsqueeze"),
        ("laod_state_dict", "load_state_dict"),
        ("laod checkpoint", "load checkpoint"),
        ("dataloder num_workers", "dataloader num_workers"),
        ("nn.convtrans", "nn.ConvTranspose2d"),
        ("斷點續訓", "断点续训"),
        ("熱力圖", "热力图"),
        ("記憶體不足", "内存不足"),
        ("ｕｎｆｏｌｄ", "unfold"),
    ],
)
def test_slips_unfinished_names_and_traditional_chinese(search, typed, meant):
    assert search(typed)[0] == search(meant)[0]


@pytest.mark.parametrize(
    "query",
    [
        "zzzqx wwqj kkxv",
        "best pizza dough",
        "swimming pool size",
        "react useEffect runs twice",
        "react hooks tutorial",
        "run pytorch on TPU with xla",
        "spiking neural networks",
        "beam search decoding",
        "ModuleNotFoundError: No module named 'cv2'",
        "TypeError: 'NoneType' object is not iterable",
        "红烧肉怎么做",
        "the",
        "constructor __proto__ pizza",
        "ConnectionRefusedError: [Errno 111] Connection refused",
        # The book shows the warning, but the error is what stopped the program.
        "a.py:3: UserWarning: The given NumPy array is not writable\nKeyError: 'user_id'",
    ],
)
def test_what_the_book_does_not_cover_has_no_answer(search, searching, query):
    assert search(query) == []
    assert "no answer" in searching.inner_text("#search-status")


def test_weaker_suggestions_are_labeled(search, searching):
    search("best pizza dough")
    assert searching.inner_text("#search-weaker h2") == "Weaker suggestions"
    assert searching.locator("#search-weaker a").count()


@pytest.mark.parametrize("screen", ["wide", "phone"])
def test_a_result_opens_at_the_error(open_tab, screen):
    tab = open_tab(screen)
    tab.goto("search.html?" + urlencode({"q": MAT1["log"]}))
    tab.locator("#search-results a").first.click()
    assert MAT1["error"] in marked(tab)
    assert tab.evaluate("scrollY") > 1000
    tab.context.close()


def test_a_result_opens_at_the_sentence_that_it_shows(tab):
    tab.goto("search.html?q=LazyLinear")
    excerpt = tab.locator("#search-results .excerpt").first
    assert excerpt.locator("mark").first.inner_text() == "LazyLinear"
    sentence = excerpt.inner_text()
    tab.locator("#search-results a").first.click()
    assert sentence in marked(tab)


@pytest.mark.parametrize(
    ("query", "opens_at"),
    [
        ("overlay grad cam heatmap on the image", "the map and the overlay"),
        ("grad cam all zeros blank", "The map is blank"),
        ("dataloader returns list transposed", "A list comes out transposed"),
        ("multi hot encoding several labels", "Several labels for one sample"),
        ("custom autograd function example", "You need this only when"),
    ],
)
def test_a_question_opens_at_its_section(search, searching, query, opens_at):
    search(query)
    assert opens_at in searching.locator("#search-results .excerpt").first.inner_text()


def test_a_result_names_the_rare_word_that_it_lacks(search, searching):
    assert search("overclock gpu out of memory")[0] == "devices/out-of-memory"
    assert searching.locator(".lacks").first.inner_text() == "Does not mention: overclock"


def test_the_very_message_comes_before_a_like_one(search, searching):
    message = "RuntimeError: expected scalar type Long but found Float"
    search(message)
    assert message in searching.locator("#search-results .excerpt").first.inner_text()


def test_the_very_message_counts_where_the_page_opens_at_a_like_one(search):
    message = (
        "TypeError: can't convert cuda:0 device type tensor to numpy. "
        "Use Tensor.cpu() to copy the tensor to host memory first."
    )
    assert search(message)[0] == "tensor-conversion/tensor-to-numpy"


def test_a_missing_module_is_answered_if_the_log_shows_a_load(search):
    log = (
        "File \"a.py\", line 3\n  m = torch.load(path)\nModuleNotFoundError: No module named 'net'"
    )
    assert search(log)[0] == "checkpointing/weights-or-whole-model"


def test_a_long_paste_works_in_each_search_box(tab):
    assert len(LONG_LOG) > 66_000
    tab.goto("book/index.html")
    for box in ("#home-query", "dialog[open] input[name=q]", "#query"):
        if box.startswith("dialog"):
            tab.goto("notebooks/hooks/grad-cam.html")
            tab.keyboard.press("Control+k")
        # A browser pastes line breaks into a one-line box as spaces.
        pasted = LONG_LOG if box == "#query" else LONG_LOG.replace("\n", " ")
        tab.locator(box).evaluate("(box, text) => { box.value = text }", pasted)
        tab.press(box, "Enter")
        assert results(tab)[0] == MAT1["recipe"]
        assert len(tab.url) < 1000
    tab.reload()
    assert results(tab)[0] == MAT1["recipe"]
    assert tab.input_value("#query") == LONG_LOG


@pytest.mark.parametrize("dropped", ["**/_search/index.json", "**/_search/notebooks/**"])
def test_search_recovers_from_a_dropped_connection(tab, dropped):
    tab.route(dropped, lambda route: route.abort())
    tab.goto("search.html?q=MaxUnpool2d")
    tab.locator("#search-status", has_text="Check the connection").wait_for()
    tab.unroute(dropped)
    tab.press("#query", "Enter")
    assert results(tab)[0] == "pool-unpool/max-unpool"
    assert all("ERR_FAILED" in fault for _, fault in tab.faults)
    tab.faults.clear()


def test_the_keyboard_shortcut_opens_search(tab):
    tab.goto("notebooks/hooks/grad-cam.html")
    tab.keyboard.press("Control+k")
    tab.keyboard.type("unfold\n")
    tab.wait_for_url("**/search.html?q=unfold")
    assert results(tab)[0].startswith("unfold/")


def test_a_query_stays_text(tab):
    query = 'ValueError: </textarea><img src=x onerror="throw 1"> "padding\nKeyError: <img src=x>'
    tab.goto("search.html?" + urlencode({"q": query}))
    results(tab)
    assert tab.input_value("#query") == query
    assert tab.locator("article img").count() == 0


@pytest.mark.parametrize(
    ("index", "typed", "recipe", "passage"),
    [
        ("errors", "shapes cannot be multiplied (8x512", MAT1["recipe"], MAT1["error"]),
        ("apis", "nn.maxunpool2", "pool-unpool/max-unpool", "MaxUnpool2d"),
    ],
)
def test_an_index_filters_and_opens_at_the_passage(tab, index, typed, recipe, passage):
    tab.goto(f"book/{index}.html")
    entries = tab.locator("article dt:visible")
    tab.fill("#index-filter", "pizza")
    assert entries.count() == 0
    assert tab.locator("#index-status a").get_attribute("href") == "../search.html?q=pizza"
    tab.fill("#index-filter", typed)
    count = entries.count()
    assert 0 < count < 12
    tab.locator(f"article dd:visible a[href*='{recipe}']").first.click()
    assert passage in marked(tab)
    tab.go_back()
    tab.locator("#index-status", has_text=f"{count} of").wait_for()


@pytest.fixture(scope="module")
def searching_in_chinese(chinese, open_tab):
    tab = open_tab()
    tab.goto("zh/search.html")
    yield tab
    assert tab.faults == []


def test_the_chinese_edition_answers_the_same_queries(searching_in_chinese):
    cases = [case for n, case in enumerate(QUERIES) if case["kind"] == "chinese" or n % 8 == 0]
    for case in cases:
        links = searching_in_chinese.evaluate(SEARCH, case["query"])
        assert set(case["recipes"]) & set(recipes(links)[:3]), case
        assert all("/zh/" in link for link in links)


@pytest.mark.parametrize(
    ("query", "recipe", "passage"),
    [
        ("显存不足怎么办", "devices/out-of-memory", "loss.item()"),
        ("准确率超过 100%", "training/metrics", "准确率超过"),
        ("準確率超過 100%", "training/metrics", "准确率超过"),
        ("accuracy above 100%", "training/metrics", "准确率超过"),
        (f"报错 {MAT1['error']} 请问这个怎么改", MAT1["recipe"], MAT1["error"]),
        (
            "IndexError：Target 7 is out of bounds，求助",
            "training/cross-entropy-targets",
            "Target 3",
        ),
    ],
)
def test_a_chinese_result_opens_at_its_passage(chinese, tab, query, recipe, passage):
    tab.goto("zh/search.html?" + urlencode({"q": query}))
    tab.locator("#search-status", has_text="找到").wait_for()
    assert tab.locator("#search-results mark").count()
    tab.locator("#search-results a").first.click()
    assert passage in marked(tab)
    assert f"/zh/notebooks/{recipe}.html" in tab.url


@pytest.mark.parametrize(
    ("query", "recipe"),
    [
        ("两个张量怎么拼到一起", "tensor-ops/cat-and-stack"),
        ("每次跑出来的结果都不一样", "training/reproducibility"),
        ("BN层batch size为1报错", "modules/normalization-layers"),
    ],
)
def test_spoken_chinese_finds_the_recipe(searching_in_chinese, query, recipe):
    assert recipe in recipes(searching_in_chinese.evaluate(SEARCH, query))[:3]


@pytest.mark.parametrize(
    "query", ["西红柿炒鸡蛋的做法", "点云配准算法", "手機電池不耐用", "怎么办"]
)
def test_the_chinese_edition_says_that_it_has_no_answer(searching_in_chinese, query):
    assert searching_in_chinese.evaluate(SEARCH, query) == []
    assert searching_in_chinese.inner_text("#search-status").startswith("未找到")


def test_the_chinese_index_filters_by_a_mix_without_spaces(chinese, tab):
    tab.goto("zh/book/errors.html")
    tab.get_by_label("筛选本索引").fill("loss不下降")
    assert tab.locator("article dt:visible a[href*=loss-not-decreasing]").count() == 1
    assert f"匹配 {tab.locator('article dt:visible').count()} 条" in tab.inner_text("#index-status")
