"""BatchNorm, GroupNorm, InstanceNorm, LayerNorm and RMSNorm."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import ClassVar, Literal, Self

from tensor_recipes.layers.base import Difference, Layer, Mismatch, Settings, rank_field
from tensor_recipes.layers.shapes import Shape, Sizes, require_axes, require_batch, require_size


@dataclass(frozen=True, kw_only=True)
class Norm(Layer):
    eps: float
    scale: bool = True
    shift: bool = True
    ndim: int | None = rank_field()

    optional = ("eps", "momentum", "affine", "elementwise_affine", "scale", "shift", "bias")

    @property
    @abstractmethod
    def sizes(self) -> Sizes:
        """Of the scale and the shift."""

    @property
    def weights(self) -> dict[str, Sizes]:
        roles = ["weight"] * self.scale + ["bias"] * self.shift
        return dict.fromkeys(roles, self.sizes)

    def settings(self) -> Settings:
        affine = self.scale or self.shift
        words = {"affine": affine, "elementwise_affine": affine, "bias": self.shift or not affine}
        return super().settings() | words

    def mismatches(self, port: Self) -> list[Mismatch]:
        """A scale of one or a shift of zero is as good as none, which only the weights tell."""
        of_weights = {"scale", "shift", "affine", "elementwise_affine", "bias"}
        return [found for found in super().mismatches(port) if found.setting not in of_weights]

    def differences(self, port: Self) -> Iterator[Difference]:
        yield from super().differences(port)
        for part in ("scale", "shift"):
            if (has := getattr(port, part)) != getattr(self, part):
                yield Difference(f"have {'a' if has else 'no'} {part}", self.recipe)


@dataclass(frozen=True, kw_only=True)
class ChannelNorm(Norm):
    channels: int

    @property
    def sizes(self) -> Sizes:
        return (self.channels,)

    @property
    def follows_layout(self) -> bool:
        return self.ndim != 2

    @property
    def input_shape(self) -> Shape:
        return (None, self.channels, *[None] * ((self.ndim or 4) - 2))

    def output_shape(self, shape: Shape) -> Shape:
        require_batch(shape)
        require_size(shape[1], self.channels)
        return shape


@dataclass(frozen=True, kw_only=True)
class BatchNorm(ChannelNorm):
    rank: int  # 1 stands for inputs with no spatial axis too.
    momentum: float | None = 0.1  # The share of the new batch. None is a plain average.
    track_running_stats: bool = True
    trains_on: Literal["batch", "instance", "running"] = "batch"  # Whose statistics it then uses.

    training_only: ClassVar[Mapping[str, str]] = {
        "momentum": "the running statistics move at a fixed rate, and are no plain average",
        "trains_on": "it normalizes by the statistics of the whole batch, and updates its own",
    }

    @property
    def torch_name(self) -> str:
        return f"{'Instance' if self.trains_on == 'instance' else 'Batch'}Norm{self.rank}d"

    @property
    def input_shape(self) -> Shape:
        ndim = self.ndim or (2 if self.rank == 1 else self.rank + 2)
        return (None, self.channels, *[None] * (ndim - 2))

    @property
    def weights(self) -> dict[str, Sizes]:
        statistics = ("running_mean", "running_var") * self.track_running_stats
        return super().weights | dict.fromkeys(statistics, self.sizes)

    @property
    def depends_on_mode(self) -> bool:
        return self.track_running_stats

    def output_shape(self, shape: Shape) -> Shape:
        if (self.rank, len(shape)) != (1, 2) or self.trains_on == "instance":
            require_axes(shape, self.rank)
        return super().output_shape(shape)

    def differences(self, port: Self) -> Iterator[Difference]:
        if self.simplified().momentum != port.simplified().momentum:
            wanted = f"by {self.momentum}" if self.momentum is not None else "to a plain average"
            would = f"move its running statistics by {port.momentum} of each batch in training"
            yield Difference(f"{would}, and not {wanted}", "porting/batchnorm-momentum")
        yield from super().differences(replace(port, momentum=self.momentum))

    def simplified(self) -> Self:
        return self if self.track_running_stats else replace(self, momentum=0.1)


@dataclass(frozen=True, kw_only=True)
class GroupNorm(ChannelNorm):
    """InstanceNorm without running statistics is this, with one channel in each group."""

    num_groups: int
    instance_rank: int | None = rank_field()  # If it was given as an InstanceNorm.

    @property
    def torch_name(self) -> str:
        return f"InstanceNorm{self.instance_rank}d" if self.instance_rank else self.name

    def output_shape(self, shape: Shape) -> Shape:
        if self.instance_rank:
            require_axes(shape, self.instance_rank)
        return super().output_shape(shape)


@dataclass(frozen=True, kw_only=True)
class LayerNorm(Norm):
    normalized_shape: Sizes
    axes: Sizes  # Counted from the end, in rising order.
    centered: bool = True  # RMSNorm does not take the mean off.

    @property
    def name(self) -> str:
        return "LayerNorm" if self.centered else "RMSNorm"

    @property
    def sizes(self) -> Sizes:
        return self.normalized_shape

    @property
    def follows_layout(self) -> bool:
        return False

    @property
    def input_shape(self) -> Shape:
        known = dict(zip(self.axes, self.sizes, strict=True))
        return tuple(map(known.get, last_axes(self.ndim or 1 - self.axes[0])))

    def output_shape(self, shape: Shape) -> Shape:
        require_batch(shape, -self.axes[0])
        for axis, size in zip(self.axes, self.sizes, strict=True):
            require_size(shape[axis], size, f"values on axis {axis}")
        return shape


def last_axes(count: int) -> Sizes:
    return tuple(range(-count, 0))
