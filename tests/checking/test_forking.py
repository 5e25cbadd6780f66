"""A kernel that is forked with PyTorch imported must show a notebook what a new one would."""

import json

import pytest
from planting import code, notebook, save

from tensor_recipes.checking.forking import can_fork
from tensor_recipes.checking.rules import read_valid
from tensor_recipes.checking.workers import run_all

STATE = """import gc, json, logging, multiprocessing, os, signal, sys, threading, warnings
print(json.dumps({
    "modules": sorted(sys.modules),
    "path": sys.path,
    "folder": os.getcwd(),
    "environment": sorted(f"{k}={v}" for k, v in os.environ.items() if k != "JPY_PARENT_PID"),
    "filters": sorted(map(str, warnings.filters)),
    "signals": [str(signal.getsignal(n)).partition(" at ")[0] for n in signal.valid_signals()],
    "collector": [gc.isenabled(), *gc.get_threshold(), gc.get_freeze_count()],
    "start": [multiprocessing.get_start_method(True), multiprocessing.current_process().name],
    "threads": [torch.get_num_threads(), threading.active_count()],
    "other": [os.getpgrp() == os.getpid(), str(torch.get_default_dtype())],
}))"""
LOGS = "logging.getLogger('torch.nn').warning('heard')"
ORIGIN = """import numpy, psutil
print(psutil.Process().cmdline()[1], torch.initial_seed(), numpy.random.rand())"""
SPOILS = "torch.set_default_dtype(torch.float64)\nos.environ['SPOILED'] = '1'"


def recipe_at(path, first, *rest):
    document = notebook(*map(code, rest))
    document.cells[1].source = first
    return read_valid(save(document, path))


def test_a_forked_kernel_is_as_a_new_one_and_keeps_nothing_of_the_last(page, monkeypatch):
    monkeypatch.setattr("tensor_recipes.checking.workers._MOST_WORKERS", 1)
    recipe = recipe_at(page, "import torch", STATE, LOGS, ORIGIN, SPOILS, "os.abort()")
    runs = [run for _, run in run_all([recipe], 120)]
    runs += [run for _, run in run_all([recipe, recipe], 120, fork=True)]

    def printed(cell):
        return [run.outputs[cell][0]["text"] for run in runs]

    new, *forked = map(json.loads, printed(3))
    assert forked == [new, new]
    assert [run.outputs[4][0]["name"] for run in runs] == ["stderr"] * 3
    programs, torch_seeds, numpy_draws = zip(*map(str.split, printed(5)), strict=True)
    assert [program.endswith("kernel_server.py") for program in programs] == [False, True, True]
    assert len(set(torch_seeds)) == len(set(numpy_draws)) == 3
    assert {run.failure.message for run in runs} == {"the kernel died (signal 6, Aborted)"}


def test_a_forked_kernel_that_hangs_does_not_hold_up_the_next(page, monkeypatch):
    monkeypatch.setattr("tensor_recipes.checking.workers._MOST_WORKERS", 1)
    (page.parents[2] / "torch.py").write_text(
        "from random import Random\ndefault_generator = Random()"
    )
    monkeypatch.setenv("PYTHONPATH", str(page.parents[2]), prepend=":")
    hangs = recipe_at(page, "import torch, time\ntime.sleep(300)")
    messages = [run.failure.message for _, run in run_all([hangs, hangs], 1, fork=True)]
    assert messages == ["the cell hung: no end after 1 seconds"] * 2


@pytest.mark.parametrize(
    ("on_import", "shown"),
    [("import warnings; warnings.warn('too old')", "too old"), ("1 / 0", "ZeroDivisionError")],
)
def test_an_import_that_warns_or_fails_does_so_in_its_cell(page, monkeypatch, on_import, shown):
    (page.parents[2] / "torch.py").write_text(on_import)
    monkeypatch.setenv("PYTHONPATH", str(page.parents[2]), prepend=":")
    ((_, run),) = run_all([recipe_at(page, "import torch")], 120, fork=True)
    assert shown in (run.failure.message if run.failure else run.outputs[2][0]["text"])


@pytest.mark.parametrize(
    ("first", "forks"),
    [
        ("import os\nimport numpy as np\nfrom torch import nn\nos.environ['A'] = '1'", True),
        ("import os\nos.environ['A'] = '1'\nimport torch", False),
        ("%env A=1\nimport torch", False),
        ("import mindspore, torch", False),
        ("import numpy", False),
    ],
)
def test_only_a_recipe_that_starts_by_importing_pytorch_is_forked(page, first, forks):
    assert can_fork(recipe_at(page, first, "import torch")) == forks


def test_a_readers_notebook_or_one_with_a_module_beside_it_is_not(page, tmp_path):
    assert not can_fork(recipe_at(tmp_path / "mine/page.ipynb", "import torch"))
    recipe = recipe_at(page, "import torch")
    page.with_name("numpy.py").touch()
    assert not can_fork(recipe)
