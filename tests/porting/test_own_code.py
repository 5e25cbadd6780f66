"""A fault in a block's own code gets a cause only if that cause reproduces the port's values."""

import pytest
from ported_models import cell, module, ms, nn, noise, np, torch

from tensor_recipes import compare, transfer_weights


def cause(right, wrong, example, **layers):
    torch.manual_seed(0)
    (finding,) = compare(module(right, **layers), module(wrong, **layers), example).findings
    return finding.cause.replace("its forward ", "")


def between(code):
    return lambda self, x: self.b(code(x, self.a(x)))


LOST = "values that lack the argument x, which the reference adds"


@pytest.mark.parametrize(
    ("right", "wrong", "expected"),
    [
        (lambda x, y: x + y, lambda x, y: y, LOST),
        (lambda x, y: (x + y).relu(), lambda x, y: y.relu(), LOST),
        (lambda x, y: x, lambda x, y: x + y, "the reference's values plus the output of a"),
        (lambda x, y: x, lambda x, y: y, "the output of a in place of the argument x"),
        (
            lambda x, y: x + y.sin(),
            lambda x, y: y + y.sin(),
            "a sum with the output of a in place of the argument x",
        ),
        (lambda x, y: y * 8, lambda x, y: y, "the reference's values divided by 8"),
        (lambda x, y: y, lambda x, y: y * 2, "the reference's values times 2"),
        (lambda x, y: y, lambda x, y: -y, "the reference's values times -1"),
        (lambda x, y: y, lambda x, y: y - 0.5, "the reference's values minus 0.5"),
        (
            lambda x, y: torch.cat([x, y], 1),
            lambda x, y: torch.cat([y, x], 1),
            "the right values in another order along axis 1",
        ),
        (lambda x, y: y.mT, lambda x, y: y.reshape(2, 4, 3), "the right values in another order"),
        # Each of these is near a known relation, and is not it.
        (lambda x, y: x + y, lambda x, y: y + x / 100, ""),
        (lambda x, y: (x + y).relu(), lambda x, y: y.relu() + y / 100, ""),
        (lambda x, y: x * y, lambda x, y: y, ""),
        (lambda x, y: y, lambda x, y: 2 * y + 0.01, ""),
        (lambda x, y: y, lambda x, y: y * 1.00004, ""),
        (lambda x, y: y, lambda x, y: y.flip(1) * 1.001, ""),
        (lambda x, y: y[:1, :1, :1], lambda x, y: x[:1, :1, :1], ""),
    ],
)
def test_between_two_layers(right, wrong, expected):
    layers = {"a": nn.Linear(4, 4), "b": nn.Identity()}
    found = cause(between(right), between(wrong), noise(2, 3, 4), **layers)
    assert found == (f"hands b {expected}" if expected else "unknown: hands b other values")


def test_a_layers_activation_that_stands_for_another_inside_a_gate():
    layers = {"gate": nn.Linear(4, 4), "act": nn.SiLU(), "up": nn.Linear(4, 4)}
    reference = module(lambda self, x: self.act(self.gate(x)) * self.up(x), **layers)
    layers = {"gate": ms.nn.Dense(4, 4, activation="relu"), "up": ms.nn.Dense(4, 4)}
    port = cell(lambda self, x: self.gate(x) * self.up(x), **layers)
    transfer_weights(reference, port)
    (finding,) = compare(reference, port, noise(5, 4)).findings
    assert finding.cause.startswith("the port computes ReLU() where the reference has SiLU()")


def attention(heads=2, scale=None, keeps=lambda mask: mask, causal=False, after=lambda y: y):
    def forward(self, x, mask):
        parts = (layer(x) for layer in (self.query, self.key, self.value))
        parts = [part.unflatten(2, (heads, -1)).transpose(1, 2) for part in parts]
        keep = keeps(mask)[:, None, None] & torch.ones(5, 5, dtype=bool).tril(5 * (not causal))
        y = nn.functional.scaled_dot_product_attention(*parts, keep, scale=scale)
        return after(y.transpose(1, 2).flatten(2))

    return forward


@pytest.mark.parametrize(
    ("wrong", "expected"),
    [
        ({"heads": 4}, "with 4 heads where the reference has 2"),
        (
            {"scale": 8**-0.5},
            "whose scores are divided by 2.828 where the reference's are divided by 2",
        ),
        ({"keeps": torch.logical_not}, "with the mask inverted"),
        (
            {"keeps": torch.ones_like, "causal": True},
            "that ignores the mask, and that is causal only in the port",
        ),
        ({"scale": 0.9}, ""),
        ({"scale": 1, "after": lambda y: y + y.roll(1, 0) / 100}, ""),
    ],
)
def test_attention_that_is_written_out(wrong, expected):
    layers = {name: nn.Linear(8, 8) for name in ("query", "key", "value")}
    example = noise(2, 5, 8), np.arange(5) < np.array([[4], [2]])
    found = cause(attention(), attention(**wrong), example, **layers)
    assert found == (
        f"returns attention {expected}" if expected else "unknown: returns other values"
    )


@pytest.mark.parametrize(
    ("wrong", "expected"),
    [
        (lambda self, x: self.a(x, x < 0, 2), "an inverted mask"),
        (lambda self, x: self.a(x, x > 0.5, 2), "a mask that hides other positions"),
        (lambda self, x: self.a(x, x > 0, 0.1), "gain=0.1 where the reference has 2"),
    ],
)
def test_an_argument(wrong, expected):
    inner = module(lambda self, x, mask, gain: x * mask * gain)
    found = cause(lambda self, x: self.a(x, x > 0, 2), wrong, noise(3, 4), a=inner)
    assert found == f"hands a {expected}"
