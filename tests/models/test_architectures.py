"""Whole architectures, at sizes that neither the example nor the call's own check has."""

import re
import subprocess
import sys

import pytest
from saved_ports import Saved, to_both, torch
from whole_models import MODELS, built, image

OTHER_SIZES = {
    "resnet18": lambda: [torch.randn(5, 3, 47, 33)],
    "unet": lambda: [torch.randn(5, 1, 20, 28)],
    "recurrent": lambda: [torch.randint(50, (5, 1))],
    "encoder": lambda: [torch.randn(5, 12, 16), None, torch.arange(12).expand(5, 12) > 8],
    "mobilenet": lambda: [torch.randn(5, 3, 32, 128)],
    "efficientnet": lambda: [torch.randn(5, 3, 45, 38)],
    "vit": lambda: [image(batch=5)],
    "dinov2": lambda: [torch.randn(5, 3, 24, 56)],
    "bert": lambda: [torch.randint(50, (5, 12)), (torch.arange(12).expand(5, 12) < 9).long()],
    "gpt2": lambda: [torch.randint(50, (5, 12)), None, (torch.arange(12).expand(5, 12) < 9).long()],
    "whisper": lambda: [torch.randn(5, 8, 20)],
}


@to_both
@pytest.mark.parametrize("name", MODELS)
def test_the_port_agrees_and_reads_like_a_hand_port(name, to):
    model, args, kwargs = built(name)
    port = Saved(model, args, to, kwargs)
    assert port.result.report.ok
    # These have guards, or resize by a size.
    assert name in ("mobilenet", "efficientnet", "unet", "dinov2") or "eagerly" not in port.notes
    port.assert_agrees(*OTHER_SIZES[name](), is_image=True if name == "whisper" else None)

    rules = ["--select", "E,F,W,I,B,UP,SIM,C4,RUF", "--line-length", "100"]
    for job in (["check", *rules], ["format", "--check"]):
        ruff = [sys.executable, "-m", "ruff", *job, "--isolated", "--stdin-filename", "model.py"]
        done = subprocess.run(ruff, input=port.code, text=True, capture_output=True)
        assert done.returncode == 0, done.stdout
    assert not re.search(r"import (torch|tensor_recipes)|from (torch|tensor_recipes)", port.code)
    assert not re.search(r"\b(v\d+|_\d+_) =", port.code)
    assert f"class {type(model).__name__}(" in port.code
    if to == "keras" and name in ("resnet18", "unet", "mobilenet"):
        assert "ops.transpose(" not in port.code
