"""Runs notebooks side by side, and leaves no process behind."""

import contextlib
import multiprocessing
import os
import shutil
import signal
import tempfile
import threading
from collections.abc import Generator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool

import psutil

from tensor_recipes.checking.environment import kernel_for
from tensor_recipes.checking.findings import Problem
from tensor_recipes.checking.nbval_run import Run, run_notebook
from tensor_recipes.recipes import Recipe

# Rough seconds to import. Imports take most of a recipe's time, and the longest should start first.
_IMPORT_COST = {"tensorflow": 4, "mindspore": 3, "tvm": 3, "torch": 2, "huggingface_hub": 10}
# Each kernel with three frameworks loaded takes over 1 GiB.
_MOST_WORKERS = 4


def run_all(
    recipes: Sequence[Recipe], timeout: float, *, fork: bool = False
) -> Generator[tuple[Recipe, Run], None, None]:
    """Each recipe with its run, as they finish. Without `fork`, each kernel is a new program."""
    if not recipes:
        return
    count = min(len(recipes), _cores(), _MOST_WORKERS)
    others = set(multiprocessing.active_children())
    scratch = tempfile.mkdtemp(prefix="tensor-recipes-")
    context = multiprocessing.get_context("spawn")
    pool = ProcessPoolExecutor(count, context, _start_worker, (scratch,))
    try:
        with _children_ignore_ctrl_c():
            futures = {
                pool.submit(run_notebook, recipe, kernel_for(recipe), timeout, fork): recipe
                for recipe in sorted(recipes, key=_cost, reverse=True)
            }
        for future in as_completed(futures):
            try:
                yield futures[future], future.result()
            except BrokenProcessPool:
                yield futures[future], Run(failure=Problem(None, "its worker process was killed"))
    finally:
        for worker in set(multiprocessing.active_children()) - others:
            _kill_tree(worker.pid)
        pool.shutdown(cancel_futures=True)
        shutil.rmtree(scratch, ignore_errors=True)


@contextlib.contextmanager
def _children_ignore_ctrl_c() -> Generator[None, None, None]:
    """Ctrl-C reaches every process of the terminal, but the parent alone cleans up."""
    usual = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual)


def _cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _cost(recipe: Recipe) -> float:
    imports = sum(_IMPORT_COST.get(module, 0) for module in recipe.packages)
    return imports + len(recipe.code_cells) / 20


def _start_worker(scratch: str) -> None:
    tempfile.tempdir = scratch  # A killed worker cannot remove its kernel's connection file.
    # A handler, since kernels would inherit the ignoring itself.
    signal.signal(signal.SIGINT, lambda *_: None)
    threading.Thread(target=_follow_parent, daemon=True).start()
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    for name in ("PYTEST_ADDOPTS", "PYTEST_PLUGINS", "MPLBACKEND", "PYTHONOPTIMIZE"):
        os.environ.pop(name, None)
    # The notebooks already share the cores between them.
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        os.environ.setdefault(name, "1")


def _follow_parent() -> None:
    """If the parent is killed outright, take the kernel down too."""
    if parent := multiprocessing.parent_process():
        parent.join()
        _kill_tree(os.getpid())


def _kill_tree(pid: int | None) -> None:
    with contextlib.suppress(psutil.NoSuchProcess):
        root = psutil.Process(pid)
        if pid != os.getpid():
            root.suspend()  # So that it starts no kernel while we list them.
        for process in [*root.children(recursive=True), root]:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
