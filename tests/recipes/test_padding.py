import mindspore as ms
import numpy as np
import pytest
import torch
from copied_code import first_cell


@pytest.fixture
def collate():
    return first_cell("padding/pad-a-batch").collate


@pytest.mark.parametrize(
    ("items", "wanted", "dtype"),
    [
        ([torch.tensor([1, 2]), torch.tensor([0.5])], [[1, 2], [0.5, 0]], torch.float32),
        ([torch.tensor([1]).byte(), torch.tensor([-3, 300])], [[1, 0], [-3, 300]], torch.int64),
        ([torch.tensor([True]), torch.tensor([5])], [[1], [5]], torch.int64),
        ([torch.ones(1), torch.tensor([0.1], dtype=torch.float64)], [[1], [0.1]], torch.float64),
        ([[], [7, 0]], [[0, 0], [7, 0]], torch.int64),
        ([[], []], [[], []], torch.float32),
        ([np.array([-1], np.int32)], [[-1]], torch.int32),
        ([[[1, 2]], [[3, 4], [5, 6]]], [[[1, 2], [0, 0]], [[3, 4], [5, 6]]], torch.int64),
    ],
)
def test_collate_keeps_every_value(collate, items, wanted, dtype):
    batch, mask, _ = collate([(item, 0) for item in items])
    assert (batch.tolist(), batch.dtype) == (wanted, dtype)
    assert mask.tolist() == [[n < len(item) for n in range(len(wanted[0]))] for item in items]


@pytest.mark.parametrize(
    "labels",
    [[1, 0.5], [np.int64(1), torch.tensor(2)], [torch.tensor([1.0, 0]), torch.tensor([0.0, 1])]],
)
def test_collate_takes_any_label_of_one_size(collate, labels):
    got = collate([(torch.ones(n + 1), label) for n, label in enumerate(labels)])[2]
    assert got.tolist() == [np.asarray(label).tolist() for label in labels]


@pytest.mark.parametrize(
    ("samples", "cause"),
    [
        ([(torch.ones(2, 3), 0), (torch.ones(4, 1), 0)], "only the first dimension"),
        ([(torch.ones(2, 3), 0), (torch.ones(2, 5), 0)], "only the first dimension"),
        ([([1, 2], [0, 1]), ([3], [1])], "labels differ in size"),
    ],
)
def test_collate_names_what_it_cannot_pad(collate, samples, cause):
    with pytest.raises(ValueError, match=cause):
        collate(samples)


def test_collate_takes_a_one_element_tensor_for_a_number(collate):
    samples = [(torch.ones(1), label) for label in (torch.tensor([4]), 2, torch.tensor(7))]
    assert collate(samples)[2].tolist() == [4, 2, 7]
    assert collate(samples[:1])[2].tolist() == [4]


def test_collate_puts_the_mask_beside_the_batch(collate):
    batch, mask, _ = collate([(torch.ones(n, device="meta"), 0) for n in (2, 3)])
    assert batch.is_meta and mask.is_meta


@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.int32, np.int64])
@pytest.mark.parametrize("amounts", [(0, 0), (-3, 2), (1, -1, -2, 0), (0, 2, -1, -1, 1, -1)])
def test_pad_or_crop_is_pytorchs_on_every_call(amounts, dtype):
    pad_or_crop = first_cell("padding/mindspore-negative-padding").pad_or_crop
    x = np.arange(-12, 12, dtype=dtype).reshape(2, 3, 4)
    wanted = torch.nn.functional.pad(torch.from_numpy(x), amounts, value=5).numpy()
    for _ in range(3):
        got = pad_or_crop(ms.Tensor(x), amounts, 5).asnumpy()
        np.testing.assert_array_equal(got, wanted, strict=True)


@pytest.mark.parametrize("amounts", [(0, -5), (-2, -2)])
def test_pad_or_crop_stops_when_nothing_is_left(amounts):
    pad_or_crop = first_cell("padding/mindspore-negative-padding").pad_or_crop
    with pytest.raises(ValueError, match="crops all 4 elements"):
        pad_or_crop(ms.Tensor([1.0, 2.0, 3.0, 4.0]), amounts)
