"""What a contributor meets: the sidecar, its command, and the checks on a translation."""

import json
import re
from dataclasses import replace
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from planting import ROOT

from tensor_recipes.chinese.faults import differences, sidecar_faults
from tensor_recipes.chinese.pages import book_pages, in_chinese, passages_to_translate
from tensor_recipes.chinese.rewriting import rewrite_markdown
from tensor_recipes.chinese.sidecar import key_of, read_sidecar, write_sidecar
from tensor_recipes.cli import main
from tensor_recipes.errors import InputError
from tensor_recipes.recipes import joined, read_recipe

SIDECAR = Path("zh/notebooks/sums/page.md")
SUM = "The sum of the numbers 1 and 2 is `3`, as [this page](other.md) says."
CHINESE = {
    "Adding": "加法",
    SUM: "如[这一页](other.md)所说，1 与 2 的和是 `3`。",
    "Adds.": "求和。",
}


def translate(page):
    assert main(["chinese", str(page)]) == 1
    entries = read_sidecar(SIDECAR).values()
    write_sidecar(SIDECAR, [replace(entry, chinese=CHINESE[entry.english]) for entry in entries])
    assert main(["chinese", str(page)]) == 0


def edit(file, old, new):
    text = file.read_text(encoding="utf-8")
    assert old in text
    file.write_text(text.replace(old, new), encoding="utf-8")


def test_a_changed_passage_is_named_and_keeps_its_chinese(clone, capsys):
    translate(clone)
    edit(clone, "The sum of", "The total of")
    with pytest.raises(InputError, match=r"no current Chinese for \"The total of"):
        in_chinese(clone, Path.cwd())
    for _ in range(2):  # Running it again settles nothing.
        capsys.readouterr()
        assert main(["chinese", str(clone)]) == 1
        assert re.search(r'"The total of.*has changed', capsys.readouterr().out)
    assert read_sidecar(SIDECAR)[key_of(SUM.replace("sum", "total"))].chinese == CHINESE[SUM]
    with pytest.raises(InputError):
        in_chinese(clone, Path.cwd())
    edit(SIDECAR, " stale", "")
    assert main(["chinese", str(SIDECAR)]) == 0


def test_wrapping_the_english_anew_changes_nothing(clone):
    translate(clone)
    edit(clone, "The sum of", "The sum\\nof")
    assert main(["chinese", str(clone)]) == 0


def test_a_passage_that_moves_takes_its_chinese_along_and_none_is_deleted(clone):
    translate(clone)
    moved = clone.rename(clone.with_name("moved.ipynb"))
    assert main(["chinese", str(moved)]) == 1
    assert read_sidecar(SIDECAR.with_name("moved.md"))[key_of(SUM)].chinese == CHINESE[SUM]
    moved.rename(clone)
    edit(clone, "# Adding", "# Sums")
    assert main(["chinese", str(clone)]) == 1
    kept = read_sidecar(SIDECAR)[key_of("Adding")]
    assert (kept.chinese, kept.mark) == ("加法", "unused")


def test_a_sidecar_as_windows_saves_it_and_with_wrapped_lines(clone):
    translate(clone)
    edit(SIDECAR, "所说，1 与 2 的和", "所\n说，\n1 与\n2 的\n和")
    SIDECAR.write_bytes(b"\xef\xbb\xbf" + SIDECAR.read_bytes().replace(b"\n", b"\r\n"))
    assert CHINESE[SUM] in in_chinese(clone, Path.cwd())


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: text.encode("gbk"), "not UTF-8"),
        (lambda text: (text + text).encode(), "twice"),
        (lambda text: f"备注\n{text}".encode(), "before its first key"),
        (lambda text: f"{text}=======\n".encode(), "cannot read this line"),
        (lambda text: text.replace("\n<!-- ", "\n<!-- x").encode(), "cannot read this line"),
    ],
)
def test_a_spoiled_sidecar_is_refused_and_left_alone(clone, capsys, spoil, message):
    translate(clone)
    SIDECAR.write_bytes(spoiled := spoil(SIDECAR.read_text(encoding="utf-8")))
    assert main(["chinese", str(clone)]) == 2
    assert message in capsys.readouterr().err
    assert SIDECAR.read_bytes() == spoiled


def test_an_edit_to_the_quoted_english_is_found_and_undone(clone):
    translate(clone)
    edit(SIDECAR, "is `3`", "is `4`")
    [fault] = sidecar_faults(passages_to_translate(clone), read_sidecar(SIDECAR), Path.cwd())
    assert "quoted wrongly" in fault
    assert main(["chinese", str(clone)]) == 0
    assert read_sidecar(SIDECAR)[key_of(SUM)].english == SUM


def test_a_term_that_the_glossary_rules_out(clone, capsys):
    translate(clone)
    edit(SIDECAR, "求和。", "求和的食谱。")
    assert main(["chinese", str(clone)]) == 1
    assert "says 食谱, where zh/glossary.md has 示例" in capsys.readouterr().out


def test_a_copy_has_chinese_prose_and_the_same_code(clone):
    assert main(["notebooks", "mine", "--language", "zh"]) == 2
    assert not Path("mine").exists()
    translate(clone)
    assert main(["notebooks", "mine", "--language", "zh"]) == 0
    copy = read_recipe(Path("mine/sums/page.ipynb"))
    assert joined(copy.cells[0]["source"]) == "# 加法\n\n依赖：`pip install torch`。"
    assert joined(copy.cells[-1]["source"]).startswith("## 参考文档")
    assert copy.description == "求和。"
    assert copy.code_cells == read_recipe(clone).code_cells


def test_a_link_that_gives_a_title_takes_the_chinese_one(clone):
    translate(clone)
    page = clone.with_name("index.md")
    page.write_text("- [Adding](page.ipynb)\n")
    assert in_chinese(page, Path.cwd()) == "- [加法](page.ipynb)\n"
    page.write_text("- [Sums](page.ipynb)\n")
    assert passages_to_translate(page) == ["[Sums](page.ipynb)"]


@pytest.mark.parametrize(
    ("english", "chinese", "fault"),
    [
        ("Call `view`.", "调用 `reshape`。", "only the English has `view`"),
        ("Call view.", "调用 `view`。", "only the Chinese has `view`"),
        ("It gives `(1, 2)`.", "得到 `（1, 2）`。", "inline code"),
        ("From 4×4 to 4×7.", "从 4×7 到 4×7。", "numbers"),
        ("Use axis -1.", "使用轴1。", "numbers"),
        ("Within 1e-4.", "误差在 1e-5 以内。", "numbers"),
        ("It has two axes.", "它有 3 个轴。", "numbers"),
        ("It has two axes.", "它有２个轴。", "full-width"),
        ("See [this](a.md#x).", "见[这里](a.md)。", "links"),
        ("See [this](a.md).", "见[这里]（a.md）。", "links"),
        ('See <a href="a.html">this</a>.', '见<a href="b.html">这里</a>。', "links"),
        ("**Note:** each time.", "**注意：**每次都是。", "stars"),
        ("{count} recipes", "{number} 篇", "placeholders"),
        ("Rows or columns", "行|列", "split a table"),
        ("Number one", "1. 第一", "list's mark"),
        ("This is what the page says.", "This is what the page says.", "still in English"),
        ("Stop, then go.", "先停,再走。", "English punctuation"),
    ],
)
def test_a_fault_is_found(english, chinese, fault):
    assert fault in " ".join(differences(english, chinese))


@pytest.mark.parametrize(
    ("english", "chinese"),
    [
        ("`view` fails; it needs two axes.", "`view` 会报错，因为 `view` 需要 2 个轴。"),
        ("A 2-D kernel of 3x3 in float32.", "float32 的二维3×3卷积核。"),
        ("Of 25 million, 1,024 differ.", "2500 万个中有 1024 个不同。"),
        ("**Note:** x * y.", "**注意**：x * y。"),
        ("1. Check the machine", "1. 检查机器"),
    ],
)
def test_good_chinese_passes(english, chinese):
    assert list(differences(english, chinese)) == []


def test_the_passages_of_every_page_are_what_a_markdown_parser_finds():
    """The merge has its own reader, since `notebooks` needs nothing but the standard library."""
    parser = MarkdownIt("commonmark").enable("table")
    for page in book_pages(ROOT):
        text = page.read_text(encoding="utf-8")
        if page.suffix == ".ipynb":
            cells = [c for c in json.loads(text)["cells"] if c["cell_type"] == "markdown"]
            text = "\n\n".join(joined(cell["source"]) for cell in cells)
        text = re.sub(r"\A---\n.*?\n---\n", "", text, flags=re.S)
        marked = rewrite_markdown(text, lambda words: f"«{words}»" if words.strip("-:") else words)
        before, after = parser.parse(text), parser.parse(marked)
        assert [token.type for token in before] == [token.type for token in after], page
        for old, new in zip(before, after, strict=True):
            if old.type == "inline" and old.content.strip("-:"):
                assert new.content == "«" + re.sub(r" *\n *", " ", old.content) + "»", page
            elif old.type != "html_block":
                assert new.content == old.content, page


def test_html_keeps_its_code_and_what_a_form_sends():
    html = '<p title="a">b <code>c</code><pre>d</pre><option>e</option><option value="f">g</option>'
    assert rewrite_markdown(html, lambda words: f'"{words}') == (
        '<p title="&quot;a">"b <code>c</code><pre>d</pre><option>e</option>'
        '<option value="f">"g</option>'
    )


def test_the_glossary_has_every_term_of_the_writing_guide():
    guide = (ROOT / "book/writing.md").read_text(encoding="utf-8")
    table = guide.partition("\n## Words")[2].partition("\n## ")[0]
    terms = [row.split(",")[0] for row in re.findall(r"^\| ([^|]+) \|", table, re.M)[2:]]
    glossary = (ROOT / "zh/glossary.md").read_text(encoding="utf-8")
    assert len(terms) > 20
    assert [term for term in terms if f"\n| {term}" not in glossary] == []
