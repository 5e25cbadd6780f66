"""Builds and checks the Tensor Recipes book, and applies its rules to your own layer or model."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tensor_recipes.errors import PortingError as PortingError
    from tensor_recipes.errors import TranslationError as TranslationError
    from tensor_recipes.porting.comparison import compare as compare
    from tensor_recipes.porting.models import translate_model as translate_model
    from tensor_recipes.porting.weights import transfer_weights as transfer_weights
    from tensor_recipes.translation import translate as translate

# Each public name and its module, which is imported on first use. List it above as well.
_EXPORTS = {
    "PortingError": "tensor_recipes.errors",
    "TranslationError": "tensor_recipes.errors",
    "compare": "tensor_recipes.porting.comparison",
    "transfer_weights": "tensor_recipes.porting.weights",
    "translate": "tensor_recipes.translation",
    "translate_model": "tensor_recipes.porting.models",
}

if not TYPE_CHECKING:  # so that a type checker still reports a misspelt name
    __all__ = list(_EXPORTS)

    def __getattr__(name: str) -> object:
        if name not in _EXPORTS:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_EXPORTS[name]), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *_EXPORTS})
