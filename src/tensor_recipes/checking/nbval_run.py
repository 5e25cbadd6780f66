"""One notebook under nbval, with the fresh outputs kept, and a dead kernel noticed at once."""

import contextlib
import io
import json
import os
import re
import signal
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Generator
from copy import deepcopy
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from pathlib import Path
from queue import Empty
from typing import Any
from unittest import mock

import pytest
from jupyter_client.manager import KernelManager
from nbval.plugin import IPyNbFile, NbCellError, coalesce_streams

from tensor_recipes.checking.code import ends_in_semicolon
from tensor_recipes.checking.findings import Problem
from tensor_recipes.checking.forking import can_fork, forked_kernels
from tensor_recipes.checking.outputs import without_colours
from tensor_recipes.checking.raised import declared_errors
from tensor_recipes.recipes import Json, Recipe

# Importing a framework makes a million objects that all stay, so collecting them is wasted time.
_COLLECT_LESS = "__import__('gc').set_threshold(200_000, 50, 50)"


@dataclass
class Run:
    """What happened, by cell number. Cells after a `failure` did not run."""

    outputs: dict[int, list[Json]] = field(default_factory=dict)
    rejected: dict[int, str] = field(default_factory=dict)  # Where nbval saw other outputs.
    failure: Problem | None = None


class KernelLostError(Exception):
    pass


def run_notebook(recipe: Recipe, kernel: str | None, timeout: float, fork: bool) -> Run:
    plugin = _Recorder(recipe, timeout)
    options = [
        *("-p", "nbval.plugin", "--nbval"),
        f"--nbval-kernel-name={kernel}" if kernel else "--nbval-current-env",
        "--nbval-kernel-startup-timeout=120",
        # No setting of the reader's may sanitise, skip or deselect anything.
        *("-c", os.devnull, "--noconftest", "-p", "no:cacheprovider"),
        *("--color=no", "--capture=sys", "--assert=plain"),
    ]
    log = io.StringIO()
    forked = fork and not kernel and can_fork(recipe)
    start = forked_kernels() if forked else contextlib.nullcontext()
    with start, _without_ports(), contextlib.redirect_stdout(log), contextlib.redirect_stderr(log):
        pytest.main(options, plugins=[plugin])
    run = plugin.run
    if run.failure is None and run.outputs.keys() != recipe.code_cells.keys():
        run.failure = Problem(None, f"nbval did not run every cell:\n{log.getvalue()}")
    return run


def _without_ports() -> contextlib.AbstractContextManager[object]:
    """Two kernels that start at once can pick the same free TCP port, and one of them then dies."""
    if sys.platform != "linux":  # Only Linux has sockets that are named and need no file.
        return contextlib.nullcontext()
    manager = partial(KernelManager, transport="ipc", ip=f"@tensor-recipes-{uuid.uuid4()}")
    return mock.patch("nbval.kernel.KernelManager", manager)


class _Recorder:
    """A pytest plugin that collects one notebook and records what nbval sees in it."""

    def __init__(self, recipe: Recipe, timeout: float) -> None:
        self.recipe, self.timeout, self.run = recipe, timeout, Run()

    def pytest_collection(self, session: pytest.Session) -> bool:
        # Collected here since pytest reads brackets and :: in a path argument as test names.
        # nbval reads a copy of what we read, and then runs it in the notebook's own folder.
        with tempfile.TemporaryDirectory() as folder:
            copy = Path(folder, "recipe.ipynb")
            copy.write_text(json.dumps(self.recipe.notebook), encoding="utf-8")
            notebook = IPyNbFile.from_parent(session, path=copy)
            session.items = list(notebook.collect())
        notebook.path = self.recipe.path
        session.testscollected = len(session.items)
        return True

    def pytest_runtest_call(self, item: Any) -> None:
        item.options["skip"] = False
        # nbval's 5 seconds for output to arrive are too few on a busy machine.
        item.output_timeout = 60
        if item.cell_num == 0:
            kernel = item.parent.kernel
            kernel.await_reply(kernel.execute_cell_input(_COLLECT_LESS), timeout=60)
            kernel.await_reply = self._watchful(kernel, kernel.await_reply)
        item.parent.get_kernel_message = _as_on_screen(item)

    def _watchful(self, kernel: Any, await_reply: Any) -> Any:
        """nbval would wait out its whole time limit on a kernel that has died."""

        def wait(message_id: str, timeout: float) -> None:
            kernel.cell_message_id = message_id
            deadline = time.monotonic() + self.timeout
            while kernel.is_alive():
                if time.monotonic() > deadline:
                    raise KernelLostError(f"the cell hung: no end after {self.timeout:g} seconds")
                with contextlib.suppress(Empty):
                    await_reply(message_id, timeout=0.25)
                    return
            code = kernel.km.provisioner.process.returncode
            kernel.stop()  # Ends any process that the kernel started.
            how = f"signal {-code}, {signal.strsignal(-code)}" if code < 0 else f"exit code {code}"
            raise KernelLostError(f"the kernel died ({how})")

        return wait

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: Any, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        number = list(self.recipe.code_cells)[item.cell_num]
        error = call.excinfo.value if call.excinfo else None
        if call.when == "call" or (call.when == "setup" and error):
            self._record(number, item, error)
        if self.run.failure:
            item.session.shouldstop = "Later cells would only repeat this failure."
        return (yield)

    def _record(self, number: int, item: Any, error: BaseException | None) -> None:
        outputs = _in_order(getattr(item, "outputs_as_sent", item.test_outputs or []))
        raised = next((output for output in outputs if output["output_type"] == "error"), None)
        if raised and (not item.options["check_exception"] or _is_failed_claim(raised, item.cell)):
            self.run.failure = Problem(number, "the cell raised:\n" + _traceback(raised))
        elif error and not isinstance(error, NbCellError):
            self.run.failure = Problem(number, str(error) or repr(error))
        elif item.options["check_exception"] and not raised:
            self.run.failure = Problem(number, "the cell is meant to raise, but it did not")
        else:
            self.run.outputs[number] = outputs
            if error:
                self.run.rejected[number] = f"{error}\n{getattr(error, 'inner_traceback', '')}"


def _in_order(outputs: list[Any]) -> list[Json]:
    """Joins printed text as nbval does, but never across something displayed in between."""
    runs = groupby(outputs, lambda output: output["output_type"] == "stream")
    joined = [output for _, run in runs for output in coalesce_streams(list(run))]
    return list(json.loads(json.dumps(joined)))


def _as_on_screen(item: Any) -> Callable[..., Json]:
    """nbval keeps outputs that a cell clears, updates or ends with `;`, and Jupyter does not."""
    # A notebook that nbval's ways have filled does store the value before a `;`.
    stores_a_value = any(output.output_type == "execute_result" for output in item.cell.outputs)
    silent = ends_in_semicolon(item.cell.source) and not stores_a_value
    places: list[tuple[str, int]] = []  # Each display's id, and its index among the outputs.
    clearing = False

    def receive(timeout: float) -> Json:
        nonlocal clearing
        message: Json = item.parent.kernel.get_message("iopub", timeout=timeout)
        if message["parent_header"].get("msg_id") != item.parent.kernel.cell_message_id:
            return message
        kind, content = message["msg_type"], message["content"]
        if kind == "execute_result" and silent:
            return {**message, "msg_type": "execute_input"}  # Which nbval passes over.
        if kind == "status" and content["execution_state"] == "idle":
            item.outputs_as_sent = deepcopy(item.test_outputs)
        is_output = kind in ("stream", "display_data", "execute_result", "error")
        if (clearing and is_output) or (kind == "clear_output" and not content["wait"]):
            item.test_outputs.clear()
            places.clear()
        if is_output or kind == "clear_output":
            clearing = content.get("wait", False)
        display = content.get("transient", {}).get("display_id")
        if kind == "display_data" and display:
            places.append((display, len(item.test_outputs)))
        elif kind == "update_display_data":
            for index in [index for name, index in places if name == display]:
                item.test_outputs[index].update(data=content["data"], metadata=content["metadata"])
        return message

    return receive


def _is_failed_claim(raised: Json, cell: Json) -> bool:
    """The cell's own `assert`, and not that of a function whose error the cell shows."""
    last_frame = without_colours("".join(raised["traceback"][-2:-1]))
    in_cell = re.match(r"Cell In ?\[\d*\], line \d+\n", last_frame)
    return raised["ename"] in {"AssertionError"} - declared_errors(cell) and bool(in_cell)


def _traceback(raised: Json) -> str:
    """The end of IPython's traceback."""
    lines = without_colours("\n".join(raised["traceback"])).strip().splitlines()
    return "\n".join([line for line in lines if line.strip("- ")][-25:])
