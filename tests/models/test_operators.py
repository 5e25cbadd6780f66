"""Every entry of the operator table. The call itself raises unless the values agree."""

import runpy

import pytest
from operator_cases import CASES, using
from planting import ROOT
from saved_ports import Saved, to_both

from tensor_recipes.porting.models.operators import GROUPS


@to_both
@pytest.mark.parametrize("group", GROUPS)
def test_the_operators_agree_at_the_example_and_at_another_size(group, to):
    port = Saved(*using(CASES[group]), to)
    assert port.result.report.ok
    assert "takes only" not in port.notes and "example alone" not in port.notes


def test_the_manual_lists_the_table():
    script = runpy.run_path(str(ROOT / "scripts/operator_table.py"))
    assert script["page"]() == script["PAGE"].read_text("utf-8"), "run scripts/operator_table.py"
