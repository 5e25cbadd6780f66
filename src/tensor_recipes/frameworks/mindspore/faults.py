"""Where MindSpore goes wrong, on a CPU."""

from collections.abc import Iterator

from tensor_recipes.frameworks.common.arguments import Fault
from tensor_recipes.layers import (
    Activated,
    AdaptivePool,
    Attention,
    ConvTranspose,
    Dropout,
    Layer,
    Resize,
)
from tensor_recipes.layers.base import TRANSLATING
from tensor_recipes.layers.pooling import DIVISOR
from tensor_recipes.layers.refusals import Reason

SHORT_INPUT = Fault(
    "MindSpore's `same` AvgPool1d returns a single mean when only one whole window fits",
    DIVISOR,
    "The code does the same; count_include_pad=False avoids it.",
)
COUNTED_PADDING = Fault(
    "This `same` average counts the padding, unlike MindSpore's plain AvgPool2d", DIVISOR
)
APPENDED_ZEROS = Fault(
    "MindSpore fills output_padding with zeros, where PyTorch computes the values",
    ConvTranspose.recipe,
    "The code appends zeros too.",
)
BICUBIC = Fault("MindSpore's bicubic resizing has another curve than PyTorch's", Resize.recipe)
PADDING_ROW = Fault(
    "MindSpore's padding_idx only starts a row at zero, and the row then trains", TRANSLATING
)
SELU_GRADIENT = Fault(
    "On a CPU, MindSpore's SeLU has a wrong gradient below zero",
    TRANSLATING,
    "The code's is right.",
)
KEPT_SHARE = Fault(
    "Dropout's first argument is the share that MindSpore keeps, not the share that it drops",
    Dropout.recipe,
)

# MindSpore's tanh is out by up to 1e-4 near 5 and -5, which no port can help.
TANH_TOLERANCE = 3e-4
BUILT_ON_TANH = ("Tanh", "RNN", "GRU", "RNNCell", "GRUCell", "LSTMCell")
# Those that pass for a PyTorch layer or function, and compute something else.
MISLEADING_OPERATORS = {
    "GeLU": "ops.GeLU is the tanh approximation",
    "DepthToSpace": "DepthToSpace takes the channels in another order than PixelShuffle",
    "SpaceToDepth": "SpaceToDepth puts the channels in another order than PixelUnshuffle",
    "ResizeBilinearV2": "ResizeBilinearV2 samples other positions than PyTorch by default",
}
MISLEADING_FUNCTIONS = {
    **dict.fromkeys(("var", "std"), "which divides by n in MindSpore and by n - 1 in PyTorch"),
    **dict.fromkeys(("add_", "sub_", "mul_", "div_"), "which may change nothing on a CPU"),
    "any": "which on a CPU is wrong for integers and floats",
}


class MindSporeRefusal(Reason):
    CROP = (
        "MindSpore: negative padding",
        "MindSpore's negative padding changes from call to call, and can hang. Crop with a slice.",
    )
    MINT = (
        "MindSpore: `mint`",
        "Few `mint` layers run on a CPU. Their arguments are PyTorch's: give the call as that.",
    )
    UNFOLD = (
        "MindSpore: `nn.Unfold`",
        "It does not run on a CPU, so the order of its values is unproved. Use `ops.unfold`.",
    )
    INSTANCE_NORM = (
        "MindSpore: `nn.InstanceNorm`",
        "It does not run on a CPU, so its values are unproved. Use `nn.GroupNorm`, with one "
        "channel in each group.",
    )
    FRACTION = (
        "MindSpore: nearest resizing of a volume by a fraction",
        "It picks other elements than PyTorch on some sizes. Pass recompute_scale_factor=True.",
    )
    HIDDEN_PADDING = (
        "MindSpore: a printed `pad_mode=PAD`",
        "A printed MindSpore pool hides the amount of padding. Give the call that made it.",
    )


def peculiarities(layer: Layer) -> Iterator[str]:
    last = layer.activation if isinstance(layer, Activated) else layer
    if last.name in BUILT_ON_TANH and last.settings().get("nonlinearity") != "relu":
        yield "MindSpore's tanh is out by up to 1e-4 near 5 and -5, and so may the values be."
    if isinstance(layer, Attention):
        yield (
            "A query that may attend to no key at all gives other values in each framework. In "
            "MindSpore it spoils other queries too, unless the mask is finite, such as -1e9."
        )
    if isinstance(layer, Attention) and not layer.value_first:
        yield "With need_weights=False, MindSpore returns (output,) and not (output, None)."


def where_native_fails(layer: Layer) -> str | None:
    if layer.name == "SELU":
        return "silently in training on a CPU, where its gradient below zero is wrong"
    if layer.name == "Mish":
        return "silently on a CPU, where it overflows from about 44 up"
    if layer.name == "LogSigmoid":
        return "silently on a CPU, where it overflows from about -88 down"
    if isinstance(layer, AdaptivePool) and layer.rank == 1 and not layer.is_global:
        return "on a length that the output's does not divide"
    return None
