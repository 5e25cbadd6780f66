"""A use of each operator that `translate_model` knows.

`x` is a feature map of (batch, 4, height, width), `s` a sequence of (batch, length, 6), `ids` the
integers (batch, length), and `m` the module, which has the weights.
"""

import math

import torch
from torch import nn
from torch.nn import functional as F


def assigned(x, s, ids, m):
    s, x = s.clone(), x.clone()
    s[:, 0] = 1.5
    s[..., 1::2] = s[..., ::2] * 3
    s[:, 1:, :2] += 1
    s[:, ::2] = s[:, ::2] - 0.5
    s[s > 1] = 0
    s[ids == 4] = 2
    x[:, :2].mul_(2)
    x[:, 3] = x[:, 0]
    x.view(x.shape[0], -1).add_(1)
    return s, x


def made_in_place(x, s, ids, m):
    filled = s.new_empty(s.shape).fill_(2)
    return filled + s, torch.empty_like(s).copy_(s[:, :1]), s.clone().zero_(), x.clone().relu_()


def sampled(x, s, ids, m):
    theta = s[:, 0].view(-1, 2, 3)
    return [
        F.grid_sample(x, F.affine_grid(theta, x.shape, corners), "bilinear", edges, corners)
        for corners, edges in ((False, "zeros"), (True, "border"))
    ]


CASES = {
    "Element by element": [
        lambda x, s, ids, m: [f(x) for f in (torch.abs, torch.exp, torch.expm1, torch.square)],
        lambda x, s, ids, m: [f(x.abs() + 1) for f in (torch.log, torch.log1p, torch.log2)],
        lambda x, s, ids, m: [f(x.abs() + 1) for f in (torch.log10, torch.sqrt, torch.rsqrt)],
        lambda x, s, ids, m: [f(s) for f in (torch.sin, torch.cos, torch.sinh, torch.cosh)],
        lambda x, s, ids, m: [f(s.sin() / 2) for f in (torch.tan, torch.asin, torch.acos)],
        lambda x, s, ids, m: [f(s) for f in (torch.atan, torch.erf, torch.sign, torch.neg)],
        lambda x, s, ids, m: [
            f(3 * s) for f in (torch.floor, torch.ceil, torch.round, torch.trunc)
        ],
        lambda x, s, ids, m: [f(4 * s) for f in (F.relu, F.relu6, F.silu, F.mish, F.gelu, F.selu)],
        lambda x, s, ids, m: [f(4 * s) for f in (F.hardswish, F.hardsigmoid, F.hardtanh, F.elu)],
        lambda x, s, ids, m: [f(4 * s) for f in (F.logsigmoid, F.softplus, F.sigmoid, F.tanh)],
        lambda x, s, ids, m: [
            F.gelu(s, approximate="tanh"),
            F.leaky_relu(s, 0.3),
            F.softplus(s, 2),
        ],
        lambda x, s, ids, m: [s.isnan(), s.log().isinf(), s.log().isfinite(), s.log().nan_to_num()],
        lambda x, s, ids, m: [ids == 4, ids != 4, ids < 4.5, s <= 0, s > ids[..., None], ids >= 5],
        lambda x, s, ids, m: [(s > 0) & (s < 1), (s > 1) | (s < 0), ~(s > 0), (s > 0) * (s < 1)],
        lambda x, s, ids, m: [f(s > 0, s < 1) for f in (torch.logical_and, torch.logical_or)],
        lambda x, s, ids, m: [f(s > 0, s < 1) for f in (torch.logical_xor, torch.bitwise_and)],
        lambda x, s, ids, m: [torch.bitwise_or(s > 0, s < -1), ids.logical_not(), (s > 0) * s],
        lambda x, s, ids, m: [s + 1, 1 - s, s - s.sin(), s.add(s, alpha=2), 2 / (s.abs() + 1)],
        lambda x, s, ids, m: [ids / 2, ids // 3, -ids // 3, -ids % 3, s % 0.7, ids * 0.5, ids**2],
        lambda x, s, ids, m: [torch.div(-ids, 3, rounding_mode=r) for r in ("floor", "trunc")],
        lambda x, s, ids, m: [s**2, 2**s, s.abs() ** s, torch.true_divide(s, 3), s / s.shape[1]],
        lambda x, s, ids, m: [s.clamp(-0.5, 0.5), s.clamp(min=0), s.clip(max=0), ids.clamp(max=5)],
        lambda x, s, ids, m: [s.clamp_min(0.1), s.clamp_max(0.1), torch.atan2(s, s.cos())],
        lambda x, s, ids, m: [f(s, s.cos()) for f in (torch.maximum, torch.minimum, torch.max)],
        lambda x, s, ids, m: [torch.where(s > 0, s, 0.5), torch.where(x > 0, 1.0, x)],
        lambda x, s, ids, m: [torch.where(ids > 4, 0.0, -1.0), torch.where(s > 0, s, s.cos())],
        lambda x, s, ids, m: [s.masked_fill(ids[..., None] > 4, -math.inf).exp(), x.detach()],
        lambda x, s, ids, m: [s.lerp(s.cos(), 0.3), torch.addcmul(s, s, s, value=2)],
        lambda x, s, ids, m: [torch.zeros_like(x), torch.ones_like(ids), torch.full_like(s, 3)],
        lambda x, s, ids, m: [s.long(), ids.float(), s.bool(), ids.type_as(s), s.contiguous()],
        lambda x, s, ids, m: [x * m.vector[:, None, None], x + m.vector.view(1, -1, 1, 1)],
        lambda x, s, ids, m: [x * x[0, 0], x * torch.tensor(2.0), s * torch.tensor([1.0, 2] * 3)],
        lambda x, s, ids, m: [s.fmod(0.7), s.sigmoid().logit(), F.threshold(s, 0.2, 3.0)],
        lambda x, s, ids, m: [F.celu(s, 0.5), F.softshrink(s), F.softsign(s)],
        lambda x, s, ids, m: [ids[..., None] + ids[0], ids[:, None] + ids[:1, :, None]],
        lambda x, s, ids, m: [m.square + x[0, :, 0, :1], x[0, :, 0, :1] * m.square + m.column],
        lambda x, s, ids, m: [F.hardshrink(s), x.data + 1, m.matrix.data * s[0, 0]],
        made_in_place,
    ],
    "Along axes": [
        lambda x, s, ids, m: [s.index_add(1, ids[0] % s.shape[1], s.sin(), alpha=2)],
        lambda x, s, ids, m: [s.scatter_add(2, ids[..., None].expand_as(s) % 6, s.sin())],
        lambda x, s, ids, m: [x.sum(), x.sum(1), x.sum((2, 3)), x.sum(0), x.sum(2), (s > 0).sum(1)],
        lambda x, s, ids, m: [x.mean(1, keepdim=True), x.mean((0, 2, 3)), x.mean(-1), s.prod(2)],
        lambda x, s, ids, m: [(x > 2).any(1), (s > -1).all(2), x.logsumexp(1), s.argmax(-1)],
        lambda x, s, ids, m: [x.argmin(1), x.argmax(), x.amax((2, 3)), s.amin(1, keepdim=True)],
        lambda x, s, ids, m: [*x.max(1), s.min(1)[0], s.max(), x.max(2, keepdim=True)[0]],
        lambda x, s, ids, m: [
            x.var(1),
            s.std(-1, unbiased=False, keepdim=True),
            s.var(),
            x.std((2, 3)),
        ],
        lambda x, s, ids, m: [x.softmax(1), s.log_softmax(1), (ids > 4).cumsum(1), s.cumprod(2)],
        lambda x, s, ids, m: [torch.cat([x, x.sin()], 1), torch.concat([s, s], 1)],
        lambda x, s, ids, m: [torch.concatenate([x, x], 3), torch.stack([s, s.sin()], 1)],
        lambda x, s, ids, m: [*x.chunk(2, 1), *s.split([1, 5], -1), *s.split(4, 2), *x.unbind(1)],
        lambda x, s, ids, m: [
            s.norm(dim=-1),
            F.normalize(x),
            s.norm(p=1),
            torch.linalg.norm(s, dim=1),
        ],
        lambda x, s, ids, m: [x.flip(3), x.roll((1, -2), (2, 3)), F.glu(x, 1), F.glu(s)],
        lambda x, s, ids, m: [
            s.diff(dim=1),
            ids.diff(prepend=ids[:, :1]),
            s.gather(2, ids[..., None] % 6),
        ],
        lambda x, s, ids, m: [x.index_select(1, m.picks), x.repeat_interleave(2, 1), *s.topk(2)],
        lambda x, s, ids, m: [s.scatter(2, ids[..., None] % 6, 1.0), s.argsort(), *s.sort(1, True)],
        lambda x, s, ids, m: [F.cosine_similarity(x, x.sin()), F.cosine_similarity(s, s.sin(), -1)],
        lambda x, s, ids, m: [torch.hstack([x, x.sin()]), torch.vstack([s, ids[..., None] * s])],
        lambda x, s, ids, m: [
            f([m.vector, m.picks.repeat(2)]) for f in (torch.hstack, torch.vstack)
        ],
        lambda x, s, ids, m: [*torch.std_mean(x, (2, 3), keepdim=True), *torch.var_mean(x, 1)],
        lambda x, s, ids, m: [*x.aminmax(dim=2), *s.aminmax(), *s.tensor_split(4, 2)],
        lambda x, s, ids, m: [*x.topk(2, 1), *s.topk(3, largest=False)],
        lambda x, s, ids, m: [x.norm(3, 1), s.norm(math.inf, -1), F.normalize(s, 1.5)],
        lambda x, s, ids, m: [F.pairwise_distance(s, s.cos(), p) for p in (1, 2, math.inf)],
    ],
    "Shapes and indexing": [
        lambda x, s, ids, m: [s.diagonal(0, 1, 2), s[0].diag(), ids[0].diag(), s.diag_embed()],
        lambda x, s, ids, m: [x.flatten(1), x.flatten(2).transpose(1, 2), x.reshape(len(x), 2, -1)],
        lambda x, s, ids, m: [
            s.unflatten(2, (2, 3)),
            s.flatten().view_as(s),
            s.ravel().reshape_as(s),
        ],
        lambda x, s, ids, m: [
            x.permute(0, 2, 3, 1).sum(1),
            s.permute(2, 0, 1),
            s.mT,
            ids.T,
            ids.t(),
        ],
        lambda x, s, ids, m: [
            s.swapaxes(0, 1),
            s.swapdims(0, 2),
            s.movedim(0, -1),
            s.moveaxis(2, 0),
        ],
        lambda x, s, ids, m: [
            s[:, :1].expand(-1, 3, -1),
            s[:1].expand_as(s),
            m.vector.broadcast_to(2, 4),
        ],
        lambda x, s, ids, m: [x.repeat(1, 2, 1, 1), ids.repeat(2, 1, 1), s.tile(2)],
        lambda x, s, ids, m: [F.pad(x, (1, 2, 0, 1)), F.pad(s, (0, 0, -1, 2), value=3.0)],
        lambda x, s, ids, m: [F.pad(x, (0, 8 - x.shape[3], 0, x.shape[2] % 2)), F.pad(ids, (1, 0))],
        lambda x, s, ids, m: [
            x[:, 0],
            x[0],
            x[..., 1:-1:2],
            x[:, :, 0, 0],
            x[:, 1:3, None],
            x[:, :, 0],
        ],
        lambda x, s, ids, m: [
            s[:, -1],
            s[:, : s.shape[1] // 2],
            s.unsqueeze(1),
            s[:, :1].squeeze(1),
        ],
        lambda x, s, ids, m: [s.select(1, 0), s.narrow(2, 1, 3), s[:, :, m.picks], s[..., [0, -1]]],
        lambda x, s, ids, m: [
            s[torch.arange(len(s)), ids[:, 0] % 2],
            s.unfold(2, 3, 2),
            s.tril(),
            s.triu(1),
        ],
        lambda x, s, ids, m: [
            *torch.meshgrid(m.vector, s[0, :, 0], indexing="ij"),
            F.one_hot(ids, 9),
        ],
        lambda x, s, ids, m: [x[..., ::2, 1::2], s[0][::2], s[:, 1::2], x[0, ::3, None, 1:]],
        lambda x, s, ids, m: [
            x[:, :, ::2, 0],
            ids.T[::2],
            m.matrix[::2] * s[0, 0],
            s[:, ::2, m.picks],
        ],
        assigned,
    ],
    "New tensors": [
        lambda x, s, ids, m: [torch.zeros(len(s), 2), torch.ones(s.shape[1], dtype=torch.bool)],
        lambda x, s, ids, m: [
            torch.full((len(s), 2), 1.0),
            s.new_full((2,), 3),
            ids.new_ones(2, 3),
        ],
        lambda x, s, ids, m: [s.new_zeros(len(s)), torch.empty(2).fill_(1), torch.eye(s.shape[1])],
        lambda x, s, ids, m: [torch.zeros(()), s.new_ones(()), torch.full((), 2.5)],
        lambda x, s, ids, m: [torch.arange(s.shape[1]), torch.arange(1, s.shape[1], 2.0)],
        lambda x, s, ids, m: [torch.linspace(-1, 1, s.shape[1]), s / math.sqrt(s.shape[1])],
    ],
    "Products and layers as functions": [
        lambda x, s, ids, m: [
            s[0].mv(m.matrix[0]),
            m.vector.dot(m.vector) + m.vector.vdot(m.vector.sin()),
            torch.cdist(s, s.sin()),
        ],
        lambda x, s, ids, m: [F.prelu(x, m.vector), *m.lstm(s[:, 1], m.lstm(s[:, 0]))],
        lambda x, s, ids, m: [cell(s[:, 1], cell(s[:, 0])) for cell in m.cells],
        sampled,
        lambda x, s, ids, m: [F.conv_transpose2d(x, m.kernel, m.vector, 2, 1, (1, 0), groups=2)],
        lambda x, s, ids, m: [
            F.conv_transpose1d(x[:, :, 0], m.kernel[..., 0], None, 3, 5, 0, 1, 2)
        ],
        lambda x, s, ids, m: [F.fold(F.unfold(x, (2, 3), 2, 1, 2), x.shape[2:], (2, 3), 2, 1, 2)],
        lambda x, s, ids, m: [torch.tensordot(x, m.matrix, ([1], [0])), m.bilinear(s, s.sin())],
        lambda x, s, ids, m: [
            F.max_unpool2d(*F.max_pool2d(x, 2, return_indices=True), 2, 2, 0, x.shape)
        ],
        lambda x, s, ids, m: [F.mse_loss(s, s.sin()), F.l1_loss(s, s.sin(), reduction="none")],
        lambda x, s, ids, m: [
            F.binary_cross_entropy_with_logits(s, s.sigmoid().flip(2), reduction="sum")
        ],
        lambda x, s, ids, m: [
            F.cross_entropy(s.mT, ids % 6, ignore_index=3),
            F.nll_loss(s[:, 0], ids[:, 0] % 6),
        ],
        lambda x, s, ids, m: [
            F.max_pool1d(s.mT, 3, 2, 1, ceil_mode=True),
            F.avg_pool1d(s.mT, s.shape[1]),
        ],
        lambda x, s, ids, m: [s @ s.mT, torch.bmm(s, s.mT), s[0].mm(m.matrix.T), s @ m.matrix[0]],
        lambda x, s, ids, m: [
            torch.addmm(m.vector, s[0], m.matrix.T),
            torch.outer(m.vector, s[0, 0]),
        ],
        lambda x, s, ids, m: [torch.baddbmm(s[..., :1], s, s.mT, beta=2, alpha=0.5)],
        lambda x, s, ids, m: [
            torch.einsum("bid,bjd->bij", s, s),
            torch.einsum("bchw,cd->bd", x, m.matrix),
        ],
        lambda x, s, ids, m: [
            torch.einsum("...d,cd->...c", s, m.matrix),
            F.linear(s, m.matrix, m.vector),
        ],
        lambda x, s, ids, m: [
            F.embedding(ids % 4, m.matrix),
            F.layer_norm(s, (6,), m.matrix[0], m.matrix[1]),
        ],
        lambda x, s, ids, m: [
            F.rms_norm(s, (6,)),
            F.group_norm(x, 2, m.vector, m.vector),
            F.instance_norm(x),
        ],
        lambda x, s, ids, m: [
            F.batch_norm(x, m.vector.detach(), m.vector.detach().exp(), m.vector, m.vector)
        ],
        lambda x, s, ids, m: [F.conv2d(x, m.kernel, m.vector, 2, 1, groups=2), m.normed(s.mT)],
        lambda x, s, ids, m: [F.conv2d(x, m.kernel, padding="same", dilation=2, groups=2)],
        lambda x, s, ids, m: [
            F.max_pool2d(x, 2),
            F.avg_pool2d(x, 3, 2, 1),
            F.avg_pool2d(x, x.shape[2:]),
        ],
        lambda x, s, ids, m: [
            F.adaptive_avg_pool2d(x, 1),
            F.adaptive_max_pool2d(x, 1),
            F.max_pool1d(s, 2),
        ],
        lambda x, s, ids, m: [
            F.interpolate(x, scale_factor=2),
            F.interpolate(x, (4, 4), mode="bilinear"),
        ],
        lambda x, s, ids, m: [
            F.interpolate(x[..., ::2, ::2], x.shape[2:], mode=mode)
            for mode in ("nearest", "nearest-exact", "bilinear", "bicubic")
        ],
        lambda x, s, ids, m: [
            F.interpolate(x, (x.shape[3], 9), mode="bilinear", align_corners=True)
        ],
        lambda x, s, ids, m: [
            F.pixel_shuffle(x, 2),
            F.unfold(x, 2),
            F.pad(x, (1, 1, 1, 1), "reflect"),
        ],
        lambda x, s, ids, m: [
            F.scaled_dot_product_attention(*[s[:, None]] * 3, is_causal=True)[:, 0]
        ],
        lambda x, s, ids, m: [
            F.scaled_dot_product_attention(s, s, s, (ids > 6)[..., None].expand(-1, -1, s.shape[1]))
        ],
        lambda x, s, ids, m: [F.scaled_dot_product_attention(s, s, s, s @ s.mT, scale=0.3)],
    ],
}


class Uses(nn.Module):
    def __init__(self, cases):
        super().__init__()
        self.cases = cases
        self.stem = nn.Conv2d(3, 4, 1)
        self.normed = nn.utils.parametrizations.weight_norm(nn.Conv1d(6, 2, 3, padding=1))
        self.vector, self.matrix = nn.Parameter(torch.randn(4)), nn.Parameter(torch.randn(4, 6))
        self.kernel = nn.Parameter(torch.randn(4, 2, 3, 3))
        self.lstm, self.bilinear = nn.LSTMCell(6, 3), nn.Bilinear(6, 6, 2)
        self.cells = nn.ModuleList(
            [nn.GRUCell(6, 3), nn.RNNCell(6, 3), nn.RNNCell(6, 3, False, "relu")]
        )
        self.square, self.column = nn.Parameter(torch.randn(4, 4)), nn.Parameter(torch.randn(4, 1))
        self.register_buffer("picks", torch.tensor([3, 0]))

    def forward(self, image, s, ids):
        x = self.stem(image)
        return [x, *(case(x, s, ids, self) for case in self.cases)]


def using(cases):
    torch.manual_seed(0)
    example = torch.randn(2, 3, 6, 7), torch.randn(2, 5, 6), torch.randint(0, 9, (2, 5))
    return Uses(cases).eval(), example
