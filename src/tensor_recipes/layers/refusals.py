"""Why a call is not translated."""

from enum import Enum

from tensor_recipes.errors import TranslationError


class InvalidCallError(TranslationError):
    """The source framework would itself refuse the call."""


class Reason(Enum):
    """A refusal of a call that its framework may accept. The support page lists them all."""

    def __init__(self, case: str, why: str) -> None:
        self.case, self.why = case, why


class Refusal(Reason):
    """Those that hold in any framework. A framework's own are in its `faults`."""

    ACTIVATION = (
        "An `activation` that is not a known name or layer",
        "Its code is unknown. Leave it out, and add it after the translation.",
    )
    TARGET = (
        "A layer that the target has nothing exact for",
        "MegEngine gets only pooling, convolution, padding and unfold, and Keras no attention "
        "with `add_bias_kv` or `add_zero_attn`.",
    )
    RECURRENT = (
        "A recurrent layer with `proj_size`, `stateful`, `reset_after=False` or other activations",
        "The other frameworks' recurrent layers cannot compute that.",
    )
    EMBEDDING = (
        "An embedding with `max_norm`, or with weights in the call",
        "Its table is then not what `load_weights` is given. Leave the argument out.",
    )
    FILTER = (
        "Resizing with `antialias`, an aspect ratio, another filter, or `area` by a factor",
        "Only plain nearest, linear and cubic resizing is the same from one framework to the next.",
    )
    AXES = (
        "A norm or a softmax over unusual axes",
        "BatchNorm and GroupNorm are translated with the channels first or last, Softmax along one "
        "axis, and LayerNorm with its weights on the axes that it normalizes.",
    )
    INDICES = (
        "`return_indices=True`",
        "Frameworks number the indices of a maximum differently, so only values are ported.",
    )
    TRAINING = (
        "A regularizer, a constraint or `trainable=False`",
        "It changes training, and is not ported. Leave it out, and set it in the target.",
    )
    DTYPE = (
        "Another `dtype`, or a cast",
        "Only float32 layers are translated. Leave the type out, and cast the result.",
    )
    UNBATCHED = (
        "A shape with no batch axis",
        "The translated layer takes a batch. Put a batch axis in front of the input.",
    )
    EMPTY = (
        "A window or a crop larger than the input, or a size of 0",
        "The result would be empty, which some frameworks refuse and others die on.",
    )
    ONLY_PADDING = (
        "A pool with padding as wide as its window",
        "A window could hold nothing but padding, and has no maximum or mean.",
    )
    WIDE_BORDER = (
        "A reflected or circular border wider than the input",
        "Such a border has run out of elements to copy, and frameworks disagree on it.",
    )


class UnsupportedError(TranslationError):
    def __init__(self, subject: str, reason: Reason) -> None:
        super().__init__(subject, reason)
        self.subject, self.reason = subject, reason

    def __str__(self) -> str:
        return f"{self.subject} is not translated. {self.reason.why}"


def quoted(value: object) -> str:
    """The user's text in a message: short, on one line, and with no control characters."""
    text = repr(value)
    return text if len(text) <= 60 else f"{text[:56]} ..."
