"""Importing PyTorch is most of a recipe's time, so a worker does it once and forks its kernels."""

import ast
import contextlib
import multiprocessing
import os
import pkgutil
import signal
import subprocess
import sys
from collections.abc import Generator
from functools import cache
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any
from unittest import mock

from jupyter_client.provisioning import local_provisioner

from tensor_recipes.checking.code import trees
from tensor_recipes.recipes import Recipe


def can_fork(recipe: Recipe) -> bool:
    """Whether nothing that the recipe does or brings along could change how PyTorch is imported."""
    # Elsewhere a fork is unsafe. A reader's notebook may rely on a start-up file of IPython's.
    if sys.platform != "linux" or not recipe.in_book:
        return False
    if any(pkgutil.iter_modules([str(recipe.path.parent)])):
        return False
    for statement in next((tree.body for tree in trees(recipe).values()), []):
        if isinstance(statement, ast.Import):
            modules = [alias.name for alias in statement.names]
        elif isinstance(statement, ast.ImportFrom):
            modules = [statement.module or ""]
        else:
            return False
        for package in (module.partition(".")[0] for module in modules):
            if package != "numpy" and package not in sys.stdlib_module_names:
                return package == "torch"
    return False


@contextlib.contextmanager
def forked_kernels() -> Generator[None, None, None]:
    """Inside it, Jupyter's kernels start with PyTorch imported, if that import is silent."""
    server = _server()
    if server is None:
        yield
        return

    def launch(command: list[str], cwd: str, env: dict[str, str], **_: Any) -> _Forked:
        env.pop("JPY_PARENT_PID", None)
        server.send((command[command.index("-f") :], cwd, env))
        kernel = _Forked(server)
        # nbval leaves a kernel that never answered, and the server forks one at a time.
        ending.callback(kernel.wait)
        ending.callback(kernel.send_signal, signal.SIGKILL)
        return kernel

    with contextlib.ExitStack() as ending:
        ending.enter_context(mock.patch.object(local_provisioner, "launch_kernel", launch))
        yield


@cache
def _server() -> Connection | None:
    ours, theirs = multiprocessing.Pipe()
    script = Path(__file__).resolve().with_name("kernel_server.py")
    with theirs:
        subprocess.Popen(
            [sys.executable, script, str(theirs.fileno())],
            pass_fds=[theirs.fileno()],
            stdin=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
    with contextlib.suppress(EOFError):  # The import failed, and a new kernel will show why.
        if ours.recv():
            return ours
    ours.close()
    return None


class _Forked:
    """What Jupyter needs of a `Popen`, for a kernel that is the server's child and not ours."""

    stdin = stdout = stderr = None

    def __init__(self, server: Connection) -> None:
        self.server, self.pid = server, server.recv()
        self.returncode: int | None = None

    def poll(self) -> int | None:
        return self.wait() if self.server.poll() else self.returncode

    def wait(self) -> int | None:
        if self.returncode is None:
            self.returncode = self.server.recv()
        return self.returncode

    def send_signal(self, number: int) -> None:
        if self.poll() is None:
            os.kill(self.pid, number)
