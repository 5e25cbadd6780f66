"""The helpers that decide which weights move, and how far."""

import copy
import io

import pytest
import torch
from copied_code import first_cell
from torch import nn
from torch.optim import lr_scheduler


def helpers(page):
    return first_cell(f"training/{page}")


def names_in(group, model):
    return [name for name, p in model.named_parameters() if p in set(group["params"])]


def changed_by(action, model):
    before = copy.deepcopy(model.state_dict())
    action()
    return {key for key, value in model.state_dict().items() if not value.equal(before[key])}


def new_optimizer():
    return torch.optim.SGD([{"params": [torch.ones(1)], "lr": rate} for rate in (0.1, 2.0)])


def rates(scheduler, steps):
    used = []
    for _ in range(steps):
        used += scheduler.get_last_lr()
        scheduler.optimizer.step()
        scheduler.step()
    return used


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize(("warmup", "total"), [(0, 1), (0, 9), (1, 2), (3, 20), (7, 8)])
def test_warmup_cosine_is_a_ramp_and_then_pytorchs_cosine(warmup, total):
    scheduler = helpers("learning-rate-schedules").warmup_cosine(new_optimizer(), warmup, total)
    ramp = [rate * step / warmup for step in range(1, warmup + 1) for rate in (0.1, 2.0)]
    cosine = rates(lr_scheduler.CosineAnnealingLR(new_optimizer(), total - warmup), total - warmup)
    assert rates(scheduler, total) == pytest.approx(ramp + cosine)
    with pytest.raises(ValueError, match="more than total_steps"):
        scheduler.step()


@pytest.mark.parametrize(("warmup", "total"), [(-1, 5), (5, 5), (0, 0), (0.1, 100)])
def test_warmup_cosine_stops_on_impossible_lengths(warmup, total):
    with pytest.raises(ValueError, match="warmup_steps"):
        helpers("learning-rate-schedules").warmup_cosine(new_optimizer(), warmup, total)


def test_rate_groups_match_whole_names_and_the_longest_wins():
    model = nn.Sequential(*(nn.Linear(1, 1) for _ in range(11)))
    model[2].weight = model[1].weight
    rate_groups = helpers("parameter-groups").rate_groups
    groups = rate_groups(model, {"1.bias": 3, "1": 2, "": 1})
    assert [names_in(group, model) for group in groups[:2]] == [["1.bias"], ["1.weight"]]
    optimizer = torch.optim.SGD(groups)
    assert [(len(g["params"]), g["lr"]) for g in optimizer.param_groups] == [
        (1, 3),
        (1, 2),
        (19, 1),
    ]
    with pytest.raises(ValueError, match=r"0\.weight has no rate"):
        rate_groups(model, {"1": 2})
    with pytest.raises(ValueError, match="haed"):
        rate_groups(model, {"haed": 2, "": 1})


def test_decay_groups_spare_biases_and_norms_of_any_shape():
    model = nn.Sequential(
        nn.Embedding(3, 4),
        nn.LayerNorm((2, 4)),
        nn.TransformerEncoderLayer(4, 2, 8),
        nn.GroupNorm(1, 2),
        nn.Linear(4, 3),
    ).to("meta")
    model[4].weight = model[0].weight
    decayed, spared = helpers("weight-decay").decay_groups(model, 0.1)
    inner = ["self_attn.in_proj_weight", "self_attn.out_proj.weight", "linear1.weight"]
    assert names_in(decayed, model) == ["0.weight", *(f"2.{n}" for n in inner), "2.linear2.weight"]
    assert len(decayed["params"]) + len(spared["params"]) == len(list(model.parameters()))
    assert (decayed["weight_decay"], spared["weight_decay"]) == (0.1, 0)


@pytest.mark.parametrize("per_step", [1, 2, 9])
@pytest.mark.parametrize("task", ["tokens", "smoothed", "soft", "regression", "multi-label"])
def test_accumulation_equals_the_large_batch(task, per_step):
    x, tokens = torch.rand(11, 2, 5).double(), torch.randint(1, 3, (11, 5))
    tokens[2:4], tokens[::2, 2:] = 0, 0
    weight, soft = torch.tensor([1, 2, 7]).double(), torch.rand(11, 3, 5).double().softmax(1)
    criterion, y = {
        "tokens": (nn.CrossEntropyLoss(ignore_index=0), tokens),
        "smoothed": (nn.CrossEntropyLoss(weight, ignore_index=0, label_smoothing=0.1), tokens),
        "soft": (nn.CrossEntropyLoss(weight), soft),
        "regression": (nn.L1Loss(), soft),
        "multi-label": (nn.BCEWithLogitsLoss(pos_weight=weight[:, None]), soft.round()),
    }[task]
    small = nn.Conv1d(2, 3, 1).double()
    large, expected = copy.deepcopy(small), []
    optimizer = torch.optim.SGD(large.parameters(), lr=0.5, momentum=0.9)
    for inputs, target in zip(x.split(2 * per_step), y.split(2 * per_step), strict=True):
        optimizer.zero_grad()
        loss = criterion(large(inputs), target)
        expected.append(0 if loss.isnan() else loss.item())
        if not loss.isnan():
            loss.backward()
            optimizer.step()

    optimizer = torch.optim.SGD(small.parameters(), lr=0.5, momentum=0.9)
    batches = zip(x.split(2), y.split(2), strict=True)
    train = helpers("gradient-accumulation").train_accumulating
    assert train(small, batches, criterion, optimizer, per_step) == pytest.approx(expected)
    torch.testing.assert_close(small.state_dict(), large.state_dict())


@pytest.mark.parametrize(
    ("criterion", "per_step"),
    [(nn.MSELoss(reduction="sum"), 2), (nn.functional.cross_entropy, 2), (nn.MSELoss(), 0)],
)
def test_accumulation_stops_when_it_cannot_know_the_shares(criterion, per_step):
    train = helpers("gradient-accumulation").train_accumulating
    with pytest.raises(ValueError, match="reduction"):
        train(nn.Linear(1, 1), [], criterion, None, per_step)


def test_train_only_holds_nested_parts_through_copying_and_unfreezing():
    def block():
        return nn.Sequential(nn.Conv2d(2, 2, 1), nn.BatchNorm2d(2, affine=False))

    model, train_only = nn.Sequential(block(), block()), helpers("freeze-layers").train_only

    def trained_keys(model):
        optimizer = torch.optim.AdamW(model.parameters())
        batches = [(torch.rand(3, 2, 2, 2), torch.rand(3, 2, 2, 2))]
        train = helpers("training-loop").train_one_epoch
        return changed_by(lambda: train(model, batches, nn.MSELoss(), optimizer), model)

    train_only(model, "0.0")
    file = io.BytesIO()
    torch.save(model, file)
    file.seek(0)
    for one in (model, copy.deepcopy(model), torch.load(file, weights_only=False)):
        assert trained_keys(one) == {"0.0.weight", "0.0.bias"}
    with pytest.raises(AttributeError, match="haed"):
        train_only(model, "haed")
    assert trained_keys(model) == {"0.0.weight", "0.0.bias"}
    train_only(model, "1")
    assert trained_keys(model) == {key for key in model.state_dict() if key.startswith("1.")}
    assert len(model[0][1]._forward_pre_hooks) == 1


@pytest.mark.filterwarnings("ignore:.*torch.jit.script")
@pytest.mark.parametrize(
    "make",
    [
        lambda: nn.BatchNorm2d(2, affine=False),
        lambda: nn.InstanceNorm2d(2, affine=True, track_running_stats=True),
        lambda: nn.SyncBatchNorm(2),
        lambda: nn.LazyBatchNorm2d(),
        lambda: torch.jit.script(nn.BatchNorm2d(2)),
    ],
)
def test_freeze_batchnorm_reaches_every_layer_with_statistics(make):
    model = nn.Sequential(nn.Conv2d(2, 2, 1), nn.InstanceNorm2d(2, affine=True), make())
    helpers("freeze-batchnorm").freeze_batchnorm(model)
    model(torch.rand(3, 2, 2, 2)).sum().backward()
    assert model[2].running_var.tolist() == [1, 1]
    with_gradient = [name for name, p in model.named_parameters() if p.grad is not None]
    assert with_gradient == ["0.weight", "0.bias", "1.weight", "1.bias"]


def test_freeze_batchnorm_warns_of_a_layer_with_no_statistics():
    model = nn.Sequential(nn.BatchNorm1d(2, track_running_stats=False))
    with pytest.warns(UserWarning, match="'0' has no running statistics"):
        helpers("freeze-batchnorm").freeze_batchnorm(model)
    assert not any(p.requires_grad for p in model.parameters())


def test_decay_groups_spare_the_biases_of_attention():
    model = nn.ModuleDict({"bias_net": nn.MultiheadAttention(4, 2, add_bias_kv=True)})
    decayed, _ = helpers("weight-decay").decay_groups(model, 0.1)
    assert names_in(decayed, model) == ["bias_net.in_proj_weight", "bias_net.out_proj.weight"]
