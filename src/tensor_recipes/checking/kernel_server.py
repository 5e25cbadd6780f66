"""Imports PyTorch once, then forks a kernel for each request. `forking` runs it as a script."""

import gc
import io
import os
import sys
from multiprocessing.connection import Connection
from typing import Any


class _Stream:
    """PyTorch's loggers keep the stream of their import, so this one passes text on later."""

    def __init__(self) -> None:
        self.target: Any = io.StringIO()

    def __getattr__(self, name: str) -> Any:
        return getattr(self.target, name)


def _in_each_fork(worker: Connection) -> Any:
    """Returns each request in a process of its own, and reports that process's id and end."""
    while True:
        request = worker.recv()
        if not (pid := os.fork()):
            os.setsid()
            worker.send(os.getpid())  # Only now, since Jupyter signals the process's whole group.
            worker.close()
            return request
        worker.send(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))


def main(worker: Connection) -> None:
    sys.path[:] = [folder for folder in sys.path if folder != os.path.dirname(__file__)]
    os.environ["JPY_PARENT_PID"] = str(os.getpid())  # A kernel ends when this process does.
    gc.disable()
    import ipykernel.debugger  # noqa: F401
    from ipykernel.kernelapp import IPKernelApp

    sys.stdout, sys.stderr = stdout, stderr = _Stream(), _Stream()
    import numpy as np
    import torch

    sys.stdout, sys.stderr = sys.__stdout__, sys.__stderr__
    gc.collect()
    gc.enable()
    # What the import prints belongs in the notebook's output, where only a new kernel puts it.
    worker.send(not stdout.getvalue() + stderr.getvalue())

    sys.argv[1:], folder, environment = _in_each_fork(worker)
    os.chdir(folder)
    os.environ.update(environment)
    np.random.seed()
    torch.default_generator.seed()
    app: Any = IPKernelApp.instance()
    app.initialize()
    stdout.target, stderr.target = sys.stdout, sys.stderr
    app.start()


if __name__ == "__main__":
    main(Connection(int(sys.argv[1])))
