import itertools

import numpy as np
import pytest
import torch
from copied_code import first_cell
from torch import nn


@pytest.fixture
def pool_size():
    return first_cell("pool-unpool/output-size-and-ceil-mode").pool_size


@pytest.mark.parametrize("ceil_mode", [False, True])
def test_pool_size_is_pytorchs_or_fails_where_it_does(pool_size, ceil_mode):
    for size, *window in itertools.product(
        (1, 2, 13, 224), (1, 2, 5, 7), (None, 1, 4, 9), (0, 1, 3), (1, 3)
    ):
        try:
            wanted = nn.MaxPool2d(*window, ceil_mode=ceil_mode)(torch.zeros(1, size, size))
        except RuntimeError:
            with pytest.raises(ValueError, match=r"too small|more than half"):
                pool_size(size, *window, ceil_mode)
        else:
            assert pool_size(size, *window, ceil_mode) == wanted.shape[-1]


@pytest.mark.parametrize("arguments", [((8, 8), 2), (8, (2, 2)), (8, 3, 2, 0.5)])
def test_pool_size_names_a_pair_or_a_fraction(pool_size, arguments):
    with pytest.raises(TypeError, match="whole numbers, for one axis"):
        pool_size(*arguments)


def test_pool_size_takes_numpy_integers(pool_size):
    assert pool_size(*np.array([112, 3, 2, 1])) == 56


@pytest.mark.parametrize("kind", [np.array, torch.tensor])
def test_pool_size_takes_arrays_and_whole_floats(pool_size, kind):
    assert pool_size(kind([7, 8, 5]), 2).tolist() == [3, 4, 2]
    assert pool_size(kind([7, 8, 5]), 2, padding=1, ceil_mode=True).tolist() == [4, 5, 3]
    assert pool_size(kind([8, 9]), kind([2, 3])).tolist() == [4, 3]
    assert pool_size(224 / 2, 3, 2, 1) == 56
    with pytest.raises(ValueError, match="too small"):
        pool_size(kind([7, 1]), 2)
