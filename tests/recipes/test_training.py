"""The helpers that train, evaluate and diagnose, on other input than their pages use."""

import copy
import math
import random
from collections import Counter

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from copied_code import first_cell
from torch import nn


def helpers(page):
    return first_cell(f"training/{page}")


def in_batches(size, *tensors):
    return list(zip(*(tensor.split(size) for tensor in tensors), strict=True))


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize("reduction", ["mean", "sum"])
def test_an_epoch_equals_gradient_descent_by_hand(reduction):
    model, x, y = (
        nn.Linear(3, 1, bias=False).double().eval(),
        *torch.rand(7, 4).double().split(3, 1),
    )
    model.weight.grad = torch.ones_like(model.weight)
    weight, total = model.weight.detach().clone(), 0
    for step, (inputs, target) in enumerate(in_batches(3, x, y)):
        error = inputs @ weight.T - target
        total += error.square().sum().item()
        weight -= (
            0.1 * 0.5**step * 2 * error.T @ inputs / (len(error) if reduction == "mean" else 1)
        )

    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    scheduler = torch.optim.lr_scheduler.ExponentialLR(optimizer, 0.5)
    loss = helpers("training-loop").train_one_epoch(
        model, iter(in_batches(3, x, y)), nn.MSELoss(reduction=reduction), optimizer, scheduler
    )
    assert loss == pytest.approx(total / 7) and model.training
    torch.testing.assert_close(model.weight, weight)


def test_an_epoch_stops_on_nan_or_no_data_with_the_weights_whole():
    model, train = nn.Linear(1, 1), helpers("training-loop").train_one_epoch
    before, optimizer = model.weight.item(), torch.optim.SGD(model.parameters())
    with pytest.raises(FloatingPointError, match="NaN"):
        train(model, [(torch.tensor([[math.nan]]), torch.ones(1, 1))], nn.MSELoss(), optimizer)
    with pytest.raises(ValueError, match="no batches"):
        train(model, [], nn.MSELoss(), optimizer)
    assert model.weight.item() == before


@pytest.mark.parametrize("extra", [(), (5,), (2, 3)])
@pytest.mark.parametrize("form", ["classes", "one-hot", "float one-hot", "soft"])
def test_evaluate_counts_each_form_of_target(extra, form):
    logits, classes = torch.randn(7, 4, *extra), torch.randint(4, (7, *extra))
    one_hot = F.one_hot(classes, 4).movedim(-1, 1)
    soft = 0.6 * one_hot + 0.1
    target = {"classes": classes, "one-hot": one_hot, "float one-hot": one_hot.double()}
    evaluate = helpers("eval-and-no-grad").evaluate
    loss, accuracy = evaluate(nn.Identity(), in_batches(3, logits, target.get(form, soft)))

    chances = soft if form == "soft" else one_hot
    assert loss == pytest.approx(-(chances * logits.log_softmax(1)).sum(1).mean().item(), rel=1e-5)
    assert accuracy == (logits.numpy().argmax(1) == classes.numpy()).mean()


def test_evaluate_sums_half_precision_without_overflow_and_counts_every_byte():
    logits = torch.zeros(20_000, 200, dtype=torch.float16)
    target = torch.full((20_000,), 156, dtype=torch.uint8)  # -100, as a byte
    loss, accuracy = helpers("eval-and-no-grad").evaluate(nn.Identity(), [(logits, target)])
    assert (loss, accuracy) == (pytest.approx(math.log(200), rel=1e-4), 0)


@pytest.mark.parametrize(
    ("loader", "cause"),
    [
        ([], "no labeled samples"),
        ([(torch.ones(1, 2), torch.tensor([-100]))], "no labeled samples"),
        ([(torch.ones(2, 1), torch.ones(2, 1))], "one logit for each class"),
        ([(torch.ones(2), torch.ones(2))], "one logit for each class"),
        ([(torch.ones(2, 3), torch.ones(2, 3))], "add up to 1"),
    ],
)
def test_evaluate_stops_on_what_it_cannot_score_and_restores_modes(loader, cause):
    shared = nn.Dropout().eval()
    model = nn.Sequential(shared, nn.Sequential(shared))
    with pytest.raises(ValueError, match=cause):
        helpers("eval-and-no-grad").evaluate(model, loader)
    assert model.training and model[1].training and not shared.training


@pytest.mark.parametrize("shape", [(1,), (30,), (30, 1), (2, 3, 5)])
@pytest.mark.parametrize("dtype", [torch.int64, torch.uint8, torch.float32])
def test_confusion_matrix_equals_a_count_of_pairs(shape, dtype):
    predicted, target = torch.randint(20, shape), torch.randint(21, shape)
    pairs = Counter(zip(target.flatten().tolist(), predicted.flatten().tolist(), strict=True))
    matrix = helpers("metrics").confusion_matrix(predicted.to(dtype), target.to(dtype), 20, 20)
    assert matrix.tolist() == [[pairs[row, column] for column in range(20)] for row in range(20)]


def test_scores_of_a_binary_classifier():
    page = helpers("metrics")
    logits, target = torch.tensor([1.0, 1, 1, -1, -1]), torch.tensor([1.0, 0, 0, 1, 0])
    scores = page.scores(page.confusion_matrix(logits > 0, target, 2))
    assert scores.pop("accuracy") == 2 / 5
    expected = {"precision": 1 / 3, "recall": 1 / 2, "f1": 2 / 5, "iou": 1 / 4}
    assert {name: value[1].item() for name, value in scores.items()} == expected


@pytest.mark.parametrize(
    ("predicted", "target", "cause"),
    [
        ([[0], [1]], [0, 1], "shapes differ"),
        ([0.25, 0.75], [0, 1], "not scores"),
        ([0, 2], [0, 1], "from 0 to 1"),
        ([0, 1], [-1, 1], "from 0 to 1"),
        ([[0, 1]], [[1, 0]], "one-hot"),
    ],
)
def test_confusion_matrix_stops_on_other_values(predicted, target, cause):
    with pytest.raises(ValueError, match=cause):
        helpers("metrics").confusion_matrix(torch.tensor(predicted), torch.tensor(target), 2)


def test_class_weights_take_lists_arrays_and_masks():
    class_weights = helpers("class-weights").class_weights
    assert class_weights([True, False, False, False], 2).tolist() == pytest.approx([2 / 3, 2])
    mask = np.array([[[0, 0, 255], [0, 1, 255]]], dtype=np.uint8)
    weights = class_weights(mask, 2, ignore_index=255)
    assert weights.tolist() == pytest.approx([2 / 3, 2]) and weights.dtype == torch.float32


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        ([1, 2], "each with samples"),
        ([0, 0], "each with samples"),
        ([0.0, 1.0], "integer"),
        ([[1, 0], [1, 0], [0, 1]], "one-hot"),
    ],
)
def test_class_weights_stop_on_other_labels(labels, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        helpers("class-weights").class_weights(labels, 2)


@pytest.mark.parametrize("dtype", [torch.float16, torch.float32, torch.float64, torch.uint8])
def test_masked_mse_equals_numpy(dtype):
    prediction, target = torch.randint(255, (2, 50, 9)).to(dtype)
    if target.is_floating_point():
        target[::3] = math.nan
    expected = np.nanmean((prediction.double().numpy() - target.double().numpy()) ** 2)
    loss = helpers("regression-and-custom-loss").masked_mse(prediction, target)
    assert loss.item() == pytest.approx(expected, rel=1e-5)


def test_masked_mse_with_nothing_known_or_another_shape():
    masked_mse = helpers("regression-and-custom-loss").masked_mse
    prediction = torch.ones(2, requires_grad=True)
    masked_mse(prediction, torch.full((2,), math.nan)).backward()
    assert prediction.grad.tolist() == [0, 0]
    with pytest.raises(ValueError, match="shapes differ"):
        masked_mse(prediction, torch.ones(2, 1))


def test_overfit_one_batch_names_each_cause_and_changes_nothing():
    model = nn.Sequential(nn.Embedding(4, 3, sparse=True), nn.BatchNorm1d(3), nn.Linear(3, 2))
    model.unused = nn.Parameter(torch.ones(1))
    model[1].bias.requires_grad = False
    groups = [
        {"params": [model[0].weight, model[1].weight, model.unused]},
        {"params": [model[2].weight], "lr": 0},
    ]
    optimizer = torch.optim.SGD(groups, lr=0.1)
    torch.optim.lr_scheduler.StepLR(optimizer, 1)  # It wraps the optimizer's step.
    before = copy.deepcopy(model.eval().state_dict())
    losses, problems = helpers("loss-not-decreasing").overfit_one_batch(
        model, nn.CrossEntropyLoss(), optimizer, torch.arange(4), torch.arange(4) % 2, steps=5
    )
    assert problems == {
        "unused": "no gradient",
        "1.bias": "frozen",
        "2.weight": "steps too small to change it",
        "2.bias": "not in the optimizer",
    }
    assert losses[-1] < losses[0] and not model.training
    torch.testing.assert_close(model.state_dict(), before, rtol=0, atol=0)


def test_overfit_one_batch_does_not_blame_the_layer_before_a_zero_start():
    model = nn.Sequential(nn.Linear(2, 2), nn.Linear(2, 1))
    nn.init.zeros_(model[1].weight)
    overfit = helpers("loss-not-decreasing").overfit_one_batch
    setting = model, nn.MSELoss(), torch.optim.Adam(model.parameters())
    assert overfit(*setting, torch.rand(4, 2), torch.rand(4, 1), steps=3)[1] == {}
    problems = overfit(*setting, torch.full((4, 2), math.nan), torch.rand(4, 1), steps=3)[1]
    assert set(problems.values()) == {"NaN or infinite"}


class Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm, self.norm = nn.LSTM(2, 2), nn.BatchNorm1d(2)
        self.mask = nn.Threshold(2, math.nan)

    def forward(self, batch):
        return {"logits": self.norm(self.mask(self.lstm(batch["x"])[0]))}


def test_non_finite_places_looks_inside_dicts_and_tuples_and_changes_nothing():
    model, find = Recurrent(), helpers("nan-loss").non_finite_places

    def places(x):
        return find(model, lambda y, _: y["logits"].sum(), {"x": x, "name": "a"}, torch.arange(3))

    assert places(torch.ones(3, 2))[:2] == ["output of layer mask", "input of layer norm"]
    assert "output of layer lstm" in places(torch.full((3, 2), math.nan))
    assert places(torch.full((3, 2), math.inf))[0] == "inputs"
    assert model.norm.running_mean.tolist() == [0, 0] and not model.norm._forward_hooks


@pytest.mark.parametrize("how", ["whole", "in place", "one layer"])
def test_non_finite_places_looks_inside_a_compiled_model(how):
    model, x = nn.Sequential(nn.Linear(2, 2), nn.Threshold(9, math.inf), nn.Tanh()), torch.ones(2)
    if how == "whole":
        model = torch.compile(model, backend="eager")
    elif how == "in place":
        model.compile(backend="eager")
    else:
        model[1] = torch.compile(model[1], backend="eager")
    model(x)
    places = helpers("nan-loss").non_finite_places(model, nn.MSELoss(), x, x)
    assert places == ["output of layer 1", "input of layer 2"]


@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_non_finite_places_stops_where_hooks_cannot_reach():
    traced, patched = torch.jit.trace(nn.Linear(1, 1), torch.ones(1)), nn.Sequential(nn.Tanh())
    patched.forward = torch.compile(patched.forward, backend="eager")
    for model in (traced, patched):
        with pytest.raises(TypeError, match="TorchScript, or its forward was replaced"):
            helpers("nan-loss").non_finite_places(model, nn.MSELoss(), torch.ones(1), torch.ones(1))


def test_early_stopping_waits_through_ties_and_nan_and_keeps_the_best():
    page, model = helpers("overfitting-and-early-stopping"), nn.Linear(1, 1)
    stopping, stops = page.EarlyStopping(patience=2), []
    for epoch, loss in enumerate([3, 4, torch.tensor(-1.0), np.float32(-1), math.nan]):
        nn.init.constant_(model.weight, epoch)
        stops.append(stopping.should_stop(loss, model))
    assert stops == [False] * 4 + [True] and stopping.best_weights["weight"] == 2
    with pytest.raises(ValueError, match="NaN"):
        page.EarlyStopping(2).should_stop(math.nan, model)


def test_seed_everything_seeds_each_library(monkeypatch):
    monkeypatch.setenv("CUBLAS_WORKSPACE_CONFIG", ":16:8")
    try:
        helpers("reproducibility").seed_everything(7)
        assert torch.are_deterministic_algorithms_enabled()
    finally:
        torch.use_deterministic_algorithms(False)
    assert random.random() == random.Random(7).random()
    assert np.random.rand() == np.random.RandomState(7).rand()
    assert torch.rand(1) == torch.rand(1, generator=torch.Generator().manual_seed(7))


def test_an_epoch_in_mindspore_equals_one_in_pytorch():
    import mindspore as ms

    x, y = torch.rand(7, 4).split(3, 1)
    model, network = nn.Linear(3, 1, bias=False), ms.nn.Dense(3, 1, has_bias=False)
    network.weight.set_data(ms.Tensor(model.weight.detach().numpy().copy()))
    expected = helpers("training-loop").train_one_epoch(
        model, in_batches(3, x, y), nn.MSELoss(), torch.optim.SGD(model.parameters(), lr=0.1)
    )
    train = helpers("mindspore-training-loop").train_one_epoch
    batches = [[ms.Tensor(part.numpy().copy()) for part in pair] for pair in in_batches(3, x, y)]
    setting = ms.nn.MSELoss(), ms.nn.SGD(network.trainable_params(), 0.1)
    dataset = ms.dataset.NumpySlicesDataset((x.numpy(), y.numpy()), shuffle=False).batch(3)
    loss = train(network, dataset.create_tuple_iterator(num_epochs=1), *setting)
    assert loss == pytest.approx(expected, rel=1e-5)
    with pytest.raises(FloatingPointError):
        train(network, [(batches[0][0] * math.nan, batches[0][1])], *setting)
    with pytest.raises(ValueError, match="no batches"):
        train(network, [], *setting)
    np.testing.assert_allclose(network.weight.asnumpy(), model.weight.detach(), atol=1e-6)


@pytest.mark.parametrize("axis", [1, -1])
def test_one_hot_masks_are_not_counted_as_class_numbers(axis):
    masks = F.one_hot(torch.tensor([[[0, 0, 0], [0, 1, 0], [0, 0, 0]]])).movedim(-1, axis)
    with pytest.raises(ValueError, match="one-hot"):
        helpers("class-weights").class_weights(masks, 2)
    with pytest.raises(ValueError, match="one-hot"):
        helpers("metrics").confusion_matrix(masks, masks, 2)


def test_confusion_matrix_stops_on_several_labels_for_a_sample():
    target = torch.tensor([[1, 0, 1], [0, 0, 1]])
    with pytest.raises(ValueError, match="multi-label"):
        helpers("metrics").confusion_matrix(target, target, 3)


def pretrained_convolutions():
    model = nn.Sequential()
    model.features = nn.Sequential(nn.Conv1d(2, 4, 3), nn.BatchNorm1d(4), nn.Flatten())
    model.classifier = nn.Sequential(nn.Dropout(), nn.Linear(4, 10))
    return model.double().requires_grad_(False)


def test_fine_tune_trains_every_weight_and_keeps_the_statistics():
    model = pretrained_convolutions()
    before = copy.deepcopy(model.features.state_dict())
    inputs, labels = torch.randn(5, 2, 3, dtype=torch.float64), torch.tensor([0, 1, 0, 1, 1])
    helpers("fine-tune").fine_tune(model, "classifier.1", 2, in_batches(2, inputs, labels), 1)
    after = model.features.state_dict()
    changed = [name for name in before if not torch.equal(before[name], after[name])]
    assert changed == ["0.weight", "0.bias", "1.weight", "1.bias"]
    assert model(inputs).shape == (5, 2) and not any(m.training for m in model.modules())


def test_the_new_head_is_on_the_device_of_the_old():
    model = pretrained_convolutions().to("meta")
    head = helpers("fine-tune").replace_head(model, "classifier.1", 3)
    assert model.classifier[1] is head and head.weight.is_meta and head.weight.shape == (3, 4)


def test_fine_tune_names_a_wrong_head_and_a_used_up_loader():
    fine_tune = helpers("fine-tune").fine_tune
    with pytest.raises(TypeError, match="is a Sequential"):
        fine_tune(pretrained_convolutions(), "classifier", 2, [])
    once = iter([(torch.ones(1, 2, 3, dtype=torch.float64), torch.tensor([1]))])
    with pytest.raises(ValueError, match="no batches in epoch 1"):
        fine_tune(pretrained_convolutions(), "classifier.1", 2, once)
