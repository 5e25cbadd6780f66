"""Every entry of the operator table. The call itself raises unless the values agree."""

import runpy

import pytest
from operator_cases import CASES, using
from planting import ROOT
from saved_ports import Saved, ms, np, to_both, torch

import keras
import tensorflow as tf

from tensor_recipes.porting.models.operators import GROUPS


def gradients_of_results(model, image, s, ids):
    """By the result's number, where there is one that is finite and not just rounding errors."""
    inputs = image.clone().requires_grad_(), s.clone().requires_grad_()
    for at, y in enumerate(keras.tree.flatten(model(*inputs, ids))):
        if y.requires_grad:
            parts = torch.autograd.grad(y.sin().sum(), inputs, None, True, materialize_grads=True)
            if 1e-3 < (gradient := torch.cat([x.ravel() for x in parts])).abs().max() < np.inf:
                yield at, gradient.numpy()


def gradient_in_port(port, example, shares):
    """Of a weighted sum of the results, since one pass for each would take minutes."""
    image, s, ids = map(port.given, example)
    ops = keras.ops if port.to == "keras" else ms.ops
    is_last = "s: float32, (batch, 6," in port.code  # Where a pool takes `s` as a feature map.

    def total(image, s):
        s = ops.swapaxes(s, 1, 2) if is_last else s
        results = keras.tree.flatten(port.model(image, s, ids))
        return sum(ops.sum(ops.sin(results[at])) * share for at, share in shares.items())

    if port.to == "mindspore":
        return np.concatenate([x.numpy().ravel() for x in ms.grad(total, (0, 1))(image, s)])
    with tf.GradientTape() as tape:
        tape.watch(inputs := [tf.constant(image), tf.constant(s)])
        loss = total(*inputs)
    image, s = map(tf.convert_to_tensor, tape.gradient(loss, inputs, None, "zero"))
    return np.concatenate([np.moveaxis(image, -1, 1).ravel(), np.ravel(s)])


@to_both
@pytest.mark.parametrize("group", GROUPS)
def test_the_operators_agree_at_two_sizes_and_in_their_gradients(group, to):
    model, example = using(CASES[group])
    port = Saved(model, example, to)
    assert port.result.report.ok
    assert "takes only" not in port.notes and "example alone" not in port.notes

    gradients = dict(gradients_of_results(model, *example))
    shares = {at: 1 / float(np.abs(gradient).max()) for at, gradient in gradients.items()}
    wanted = sum(gradient * shares[at] for at, gradient in gradients.items())
    np.testing.assert_allclose(gradient_in_port(port, example, shares), wanted, rtol=0, atol=1e-3)


def test_the_manual_lists_the_table():
    script = runpy.run_path(str(ROOT / "scripts/operator_table.py"))
    assert script["page"]() == script["PAGE"].read_text("utf-8"), "run scripts/operator_table.py"
