"""Plants each fault that only a run can find in a copy of one notebook."""

import base64
import copy
import io
import json
import os
import re
import signal
import subprocess
import time
from pathlib import Path
from types import SimpleNamespace

import nbformat
import psutil
import pytest
from PIL import Image
from planting import COMMAND, ROOT, code, environment, notebook, run, save

PRINT, ERROR, DIAGRAM, PHOTO = 3, 4, 5, 6
# Leaves the process ids of the kernel and of a child that it started.
LEAVE_PIDS = """import os, pathlib, subprocess, sys, time
child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(300)"])
pathlib.Path("draft").write_text(f"{os.getpid()} {child.pid}")
os.replace("draft", "NAME.pids")
"""
DEAF_LOOP = "import signal\nsignal.signal(signal.SIGINT, signal.SIG_IGN)\ntime.sleep(300)"


def leaving_pids(name, ending):
    return code(LEAVE_PIDS.replace("NAME", name).replace("draft", f"{name}.draft") + ending)


def wait_until(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def all_ended(pid_file):
    def ended(pid):
        try:
            return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return all(ended(int(pid)) for pid in pid_file.read_text().split())


def shift_one_pixel(document, amount):
    data = document.cells[PHOTO - 1].outputs[0].data
    image = Image.open(io.BytesIO(base64.b64decode(data["image/png"])))
    image.putpixel((1, 1), (100 + amount, 100, 100, 255))
    file = io.BytesIO()
    image.save(file, "PNG")
    data["image/png"] = base64.b64encode(file.getvalue()).decode()


@pytest.fixture(scope="module")
def checked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("check")
    sound = notebook(
        code("print(total)"),
        code("int('x')", tags=["raises-exception"]),
        code("from tensor_recipes import figures\nfigures.grid([[total]])"),
        code("from PIL import Image\nfigures.photo(Image.new('L', (9, 9), 100), alt='Grey.')"),
    )
    assert run("refresh", save(sound, folder / "sound [1] 副本.ipynb")).returncode == 0
    sound = nbformat.read(folder / "sound [1] 副本.ipynb", 4)
    names = [
        "value",
        "error_type",
        "error_text",
        "no_error",
        "diagram",
        "photo",
        "near_photo",
        "claim",
    ]
    copies = SimpleNamespace(**{name: copy.deepcopy(sound) for name in names})
    copies.value.cells[PRINT - 1].outputs[0].text = "4\n"
    copies.error_type.cells[ERROR - 1].outputs[0].ename = "TypeError"
    copies.error_text.cells[ERROR - 1].outputs[0].evalue = "an older wording"
    copies.no_error.cells[ERROR - 1].update(source="int('1')", outputs=[])
    data = copies.diagram.cells[DIAGRAM - 1].outputs[0].data
    data["image/svg+xml"] = data["image/svg+xml"].replace(">3<", ">8<")
    shift_one_pixel(copies.photo, 4)
    shift_one_pixel(copies.near_photo, 3)
    copies.claim.cells[1].source = "total = 3\nassert total == 4"
    copies.dies = notebook(leaving_pids("dies", "os._exit(1)"), code("total"))
    copies.prose = notebook("The total is `4`.")
    for name, document in vars(copies).items():
        save(document, folder / f"{name}.ipynb")
    windows_style = b"\xef\xbb\xbf" + nbformat.writes(sound).replace("\n", "\r\n").encode()
    (folder / "windows.ipynb").write_bytes(windows_style)
    before = {path: path.read_bytes() for path in folder.glob("*.ipynb")}
    # A reader's own pytest settings must not loosen the check.
    (folder / "pytest.ini").write_text("[pytest]\naddopts = --nbval-lax -k nothing\n")
    done = run("check", ".", "--json", "out/result.json", cwd=folder, TMPDIR=str(folder))
    result = json.loads((folder / "out/result.json").read_text())
    recipes = {Path(recipe["path"]).stem: recipe for recipe in result["recipes"]}
    return SimpleNamespace(folder=folder, before=before, done=done, recipes=recipes)


@pytest.mark.parametrize(
    ("name", "status", "cell", "words"),
    [
        ("value", "output differs", PRINT, "-4\n+3"),
        ("error_type", "output differs", ERROR, "-TypeError"),
        ("error_text", "output differs", ERROR, "-ValueError: an older wording"),
        ("no_error", "claim fails", ERROR, "meant to raise"),
        ("diagram", "output differs", DIAGRAM, ">8<"),
        ("photo", "output differs", PHOTO, "moved by 4"),
        ("claim", "claim fails", 2, "AssertionError"),
        ("dies", "claim fails", 3, "the kernel died"),
        ("prose", "claim fails", 3, "`4`"),
    ],
)
def test_a_planted_fault_is_named(checked, name, status, cell, words):
    (problem,) = checked.recipes[name]["problems"]
    assert (checked.recipes[name]["status"], problem["cell"]) == (status, cell)
    assert words in problem["message"]
    assert f"{name}.ipynb, cell {cell}" in checked.done.stdout
    assert re.search(rf"^{name}.ipynb +{status}$", checked.done.stdout, re.M)


def test_the_sound_notebooks_still_hold(checked):
    holding = {name for name, recipe in checked.recipes.items() if recipe["status"] == "holds"}
    assert holding == {"sound [1] 副本", "near_photo", "windows"}
    assert checked.done.returncode == 1


@pytest.mark.parametrize("name", ["diagram", "photo"])
def test_both_pictures_are_saved(checked, name):
    message = checked.recipes[name]["problems"][0]["message"]
    old, new = re.findall(r"^(?:old|new): (.+)$", message, re.M)
    assert Path(old).read_bytes() != Path(new).read_bytes()


def test_no_notebook_is_changed(checked):
    assert all(path.read_bytes() == content for path, content in checked.before.items())


def test_a_dead_kernel_leaves_no_child(checked):
    wait_until(lambda: all_ended(checked.folder / "dies.pids"))


def test_a_cell_that_hangs(tmp_path):
    save(notebook(leaving_pids("hangs", DEAF_LOOP)), tmp_path / "hangs.ipynb")
    done = run("check", "hangs.ipynb", "--timeout", "5", cwd=tmp_path)
    assert done.returncode == 1
    assert re.search(r"hangs.ipynb, cell 3.*\n +the cell hung", done.stdout)
    wait_until(lambda: all_ended(tmp_path / "hangs.pids"))


def start_slow_check(folder):
    save(notebook(leaving_pids("slow", DEAF_LOOP)), folder / "slow.ipynb")
    (folder / "temporary").mkdir()
    return psutil.Popen(
        [*COMMAND, "check", "."],
        cwd=folder,
        env=environment(TMPDIR=str(folder / "temporary")),
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )


@pytest.mark.parametrize(
    ("send", "sent", "ending"),
    [
        (os.killpg, signal.SIGINT, (130, "Interrupted.\n")),
        (os.kill, signal.SIGTERM, (143, "")),
        (os.kill, signal.SIGKILL, None),
    ],
)
def test_no_kernel_outlives_an_interrupted_check(tmp_path, send, sent, ending):
    with start_slow_check(tmp_path) as process:
        wait_until((tmp_path / "slow.pids").exists)
        send(process.pid, sent)
        wait_until(lambda: all_ended(tmp_path / "slow.pids"))
        errors = process.stderr.read()
    if ending:
        assert (process.returncode, errors) == ending
        assert not list((tmp_path / "temporary").iterdir())


def test_ctrl_c_while_the_workers_start(tmp_path):
    with start_slow_check(tmp_path) as process:
        # Compiled modules of zmq are loaded part of the way through a worker's imports.
        wait_until(lambda: any("zmq" in str(c.memory_maps()) for c in process.children()))
        os.killpg(process.pid, signal.SIGINT)
        assert process.stderr.read() == "Interrupted.\n"


def test_a_kernel_takes_none_of_the_ports_that_jupyter_picks_before_binding(tmp_path):
    asks = """from ipykernel import get_connection_info
assert get_connection_info(unpack=True)["transport"] == "ipc"
"""
    done = run("check", save(notebook(code(asks)), tmp_path / "ports.ipynb"))
    assert done.returncode == 0, done.stdout


def test_the_template_passes():
    done = run("check", ROOT / "book/recipe-template.ipynb")
    assert done.returncode == 0, done.stdout
    assert re.search(r"^torch +\d+\.\d+\.\d+ +\d+\.\d+\.\d+$", done.stdout, re.M)
