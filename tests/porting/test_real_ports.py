"""Faults planted by a seeded generator in ports of another style than their references.

`benchmarks/compare_faults.py` runs many more trials, and counts.
"""

import pytest
from real_ports import CASES

TRIALS = {"BERT": 16, "GPT-2": 16, "LSTM": 7, "MobileNetV2": 1}


@pytest.mark.parametrize("model", CASES)
def test_a_correct_port_passes(model):
    assert CASES[model].report().findings == []


@pytest.mark.parametrize("model", CASES)
def test_each_planted_fault_is_named_and_nothing_else(model):
    case = CASES[model]
    for planted in case.trials(TRIALS[model]):
        while planted:  # A wrong mask cannot be told while every block that takes it is wrong.
            found = {finding.layer: finding.cause for finding in case.report(planted).findings}
            assert found and found.keys() <= dict(planted).keys(), planted
            assert len(planted) > 1 or not found[planted[0][0]].startswith("unknown"), planted
            planted = [site for site in planted if site[0] not in found]
            assert planted in ([], [("", "mask")])


@pytest.mark.parametrize(
    ("model", "expected"),
    [("BERT", ["embeddings.word_embeddings"]), ("GPT-2", [])],
)
def test_gradients(model, expected):
    """BERT's port trains its padding row, as MindSpore's embedding does."""
    report = CASES[model].report(gradients=True)
    assert [finding.layer for finding in report.findings] == expected
