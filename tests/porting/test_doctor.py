"""The doctor, run in an empty environment beside stand-in frameworks, and on the real MindSpore."""

import json
import os
import subprocess
import sys
import venv
from importlib.util import find_spec

import pytest
from planting import ROOT

from tensor_recipes.checking.environment import MEGENGINE_KERNEL
from tensor_recipes.doctor import probes
from tensor_recipes.errors import skips_fail

NUMPY = """
import os
__version__ = os.environ.get("NUMPY", "1.26.4")
float32 = float
def ones(shape, dtype):
    return 1
"""
# Has the faults named in FAULTS. Its clock is its own, so no test depends on real time.
MINDSPORE = """
import os, time
__version__ = "9.9"
faults, clock = os.environ.get("FAULTS", "").split(), [0]
time.perf_counter = lambda: clock[0]
print("noise")

class Tensor:
    def __init__(self, value):
        self.value = value
    def asnumpy(self):
        return [self.value]
    def __add__(self, other):
        if "sum" in faults:
            raise SystemError("returned a result with an exception set")
        return self
    def add_(self, other):
        self.value += other
    def sub_(self, other):
        if "abort" in faults:
            os.kill(os.getpid(), 9)
        self.value -= 0 if "in-place" in faults else other
    mul_ = div_ = add_

class Any:
    def __init__(self, name):
        self.name = name
    def __getattr__(self, name):
        return Any(f"{self.name}.{name}")
    def __call__(self, x=None, *rest):
        if not isinstance(x, Tensor):
            return self
        if self.name == "mint.nn.Unfold" and "kernel" in faults:
            raise RuntimeError("The kernel Im2ColExt unregistered.")
        if self.name == "mint.nn.Unfold" and "memory" in faults:
            raise RuntimeError("\\n-----\\nOut of memory\\nstack")
        narrowed = os.environ.get("ONEDNN_MAX_CPU_ISA") == "AVX2"
        clock[0] += 1 if narrowed else 50 if "slow" in faults else 2
        return x

nn, mint, runtime = Any("nn"), Any("mint"), Any("runtime")
"""
JUPYTER = """
import os, types
class KernelSpecManager:
    def get_kernel_spec(self, name):
        return types.SimpleNamespace(argv=[os.environ[name]])
"""


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    folder = tmp_path_factory.mktemp("empty")
    venv.create(folder, symlinks=True)
    return str(folder / "bin" / "python")


@pytest.fixture
def doctor(python, tmp_path):
    """Runs the command with these modules installed, and gives its output on one line."""

    def run(modules, *arguments, **variables):
        for name, source in modules.items():
            file = tmp_path / "site" / f"{name}.py"
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(source)
        done = subprocess.run(
            [python, "-P", "-m", "tensor_recipes", "doctor", *arguments],
            cwd=tmp_path,
            env={"PYTHONPATH": os.pathsep.join([str(ROOT / "src"), "site"]), **variables},
            capture_output=True,
            text=True,
            check=False,
        )
        assert (done.returncode, done.stderr) == (0, "")
        return " ".join(done.stdout.split())

    return run


@pytest.fixture
def complete(doctor, python):
    """The same, with a MindSpore and a MegEngine kernel."""
    modules = {
        "numpy": NUMPY,
        "mindspore": MINDSPORE,
        "megengine": "__version__ = '1.13'",
        "jupyter_client/kernelspec": JUPYTER,
    }
    return lambda **variables: doctor(modules, **{MEGENGINE_KERNEL: python, **variables})


def test_it_runs_with_nothing_installed(doctor, tmp_path):
    (tmp_path / "torch.py").write_text("raise SystemExit")
    (tmp_path / "site" / "keras").mkdir(parents=True)
    output = doctor({})
    assert output.count("not installed") == 6
    assert "MegEngine no kernel Findings 1. The Jupyter kernel" in output
    assert "is missing. Fix:" in output and "make env" in output and " 2. " not in output


@pytest.mark.parametrize("numpy", ["1.26.4", "2.4.0"])
def test_a_sound_machine_has_no_findings(complete, numpy):
    output = complete(NUMPY=numpy)
    assert "MindSpore 9.9" in output and "MegEngine 1.13, in its own kernel" in output
    assert output.count(" fine") == 4 and output.endswith("No findings.")
    assert "noise" not in output


@pytest.mark.parametrize(
    ("fault", "problem", "fix"),
    [
        ("sum", "does not work with NumPy 2", 'pip install "numpy<2"'),
        ("slow", "takes 50 times as long", "ONEDNN_MAX_CPU_ISA=AVX2"),
        ("in-place", "unchanged: sub_.", "Assign the result"),
        ("kernel", "on this device for mint.nn.Unfold.", "in place of mint"),
    ],
)
def test_each_trap_is_found_alone_and_has_its_fix(complete, fault, problem, fix):
    table, findings = complete(FAULTS=fault, NUMPY="2.4.0").split("Findings")
    found, advice = findings.split("Fix:")
    assert problem in found and fix in advice
    assert (table.count(" fine"), table.count("see below")) == (3, 1)


def test_the_slow_convolution_goes_once_its_fix_is_applied(complete):
    assert complete(FAULTS="slow", ONEDNN_MAX_CPU_ISA="AVX2").endswith("No findings.")


def test_numpy_2_is_not_blamed_under_numpy_1(complete):
    output = complete(FAULTS="sum")
    assert "NumPy version unknown" in output and "NumPy 2" not in output


@pytest.mark.parametrize(
    ("fault", "line", "reason"),
    [
        ("abort", "In-place operations", "the process died (SIGKILL)"),
        ("memory", "Operator kernels", "RuntimeError: Out of memory Fix:"),
    ],
)
def test_a_probe_that_fails_is_neither_a_pass_nor_the_end(complete, fault, line, reason):
    output = complete(FAULTS=fault)
    assert f"{line} unknown" in output and reason in output and output.count(" fine") == 3


def test_frameworks_that_crash_on_import_are_findings(doctor):
    output = doctor(
        {
            "numpy": NUMPY,
            "torch": "import os; os._exit(0)",
            "mindspore": "import os; os.kill(os.getpid(), 9)",
            "tensorflow": "raise SystemExit('\\x1b[31mno AVX\\x07')",
            "keras": "import absent",
        }
    )
    assert "PyTorch does not import: the process died (exit code 0)" in output
    assert "MindSpore does not import: the process died (SIGKILL)" in output
    assert "TensorFlow does not import: SystemExit: no AVX Fix:" in output
    assert "Keras does not import: ModuleNotFoundError: No module named 'absent'" in output
    assert "NumPy 1.26.4" in output and "-c 'import keras'" in output
    assert "Convolution speed" not in output


def test_a_hang_ends_at_the_time_limit(doctor):
    output = doctor({"torch": "import threading; threading.Event().wait()"}, "--timeout", "1")
    assert "PyTorch does not import: no answer in 1 s " in output and "TVM" in output


def test_a_kernel_that_cannot_run_megengine_is_a_finding(doctor, python, tmp_path):
    jupyter = {"jupyter_client/kernelspec": JUPYTER}
    assert "is missing." in doctor(jupyter)
    assert "lacks MegEngine." in doctor(jupyter, **{MEGENGINE_KERNEL: python})
    moved = doctor(jupyter, **{MEGENGINE_KERNEL: str(tmp_path / "gone")})
    assert "MegEngine broken kernel" in moved and "does not work: cannot run" in moved


def test_the_real_jupyter_names_a_kernels_python(tmp_path):
    spec = tmp_path / "kernels" / "planted" / "kernel.json"
    spec.parent.mkdir(parents=True)
    spec.write_text(json.dumps({"argv": [sys.executable], "display_name": "", "language": ""}))
    for kernel, expected in (("planted", sys.executable), ("never-planted", None)):
        variables = {"JUPYTER_PATH": str(tmp_path)}
        assert (
            probes.ask(probes.KERNEL_PYTHON, 300, environment=variables, kernel=kernel) == expected
        )


@pytest.mark.skipif(not find_spec("mindspore") and not skips_fail(), reason="needs mindspore")
def test_the_probes_find_the_faults_of_the_pinned_mindspore():
    """In one process, since importing MindSpore takes longer than all of them."""
    each = (
        probes.NUMPY_2_FAILS,
        probes.IDLE_IN_PLACE,
        probes.CONVOLUTION_SECONDS,
        probes.WITHOUT_KERNEL,
    )
    together = f"answer = [exec(probe, own := {{}}) or own['answer'] for probe in {each!r}]"
    fails, idle, seconds, without_kernel = probes.ask(together, 300)
    assert fails is False and idle == ["add_", "sub_", "mul_", "div_"]
    assert seconds > 0 and len(without_kernel) == 8
