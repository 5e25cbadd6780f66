"""Runs what `translate_model` saved, beside the original."""

import importlib.util
import tempfile
from pathlib import Path

import pytest
from ported_models import ms, np, torch

from tensor_recipes import translate_model

to_both = pytest.mark.parametrize("to", ["mindspore", "keras"])


class Doing(torch.nn.Module):
    def __init__(self, forward, **parts):
        super().__init__()
        self.function = forward
        for name, part in parts.items():
            setattr(self, name, part)

    def forward(self, x):
        return self.function(self, x)


class Saved:
    """It takes and gives PyTorch's layout. In Keras, `last` says which results are feature maps."""

    def __init__(self, model, example, to, kwargs=None):
        self.original, self.to = model, to
        self.result = translate_model(model, example, to=to, kwargs=kwargs)
        self.code, self.notes = self.result.code, "\n".join(self.result.notes)
        with tempfile.TemporaryDirectory() as folder:
            self.result.save(folder)
            spec = importlib.util.spec_from_file_location("model", Path(folder, "model.py"))
            self.module = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(self.module)
            self.model = self.module.load(Path(folder, "weights.safetensors"))

    def given(self, value, is_image=None):
        if not torch.is_tensor(value):
            return value
        if self.to == "mindspore":
            return ms.Tensor(value.numpy())
        is_image = value.ndim == 4 if is_image is None else is_image
        return np.moveaxis(value.numpy(), 1, -1) if is_image else value.numpy()

    def __call__(self, *args, training=False, is_image=None, **kwargs):
        kwargs = {name: self.given(value) for name, value in kwargs.items()}
        if self.to == "mindspore":
            self.model.set_train(training)
        else:
            kwargs["training"] = training
        results = tensors_in(self.model(*(self.given(x, is_image) for x in args), **kwargs))
        turned = self.to == "keras" and is_image is not False
        return [np.moveaxis(x, -1, 1) if turned and x.ndim == 4 else x for x in results]

    def assert_agrees(self, *args, training=False, is_image=None, **kwargs):
        wanted = tensors_in(self.original.train(training)(*args, **kwargs))
        got = self(*args, training=training, is_image=is_image, **kwargs)
        assert [x.shape for x in got] == [x.shape for x in wanted]
        for own, other in zip(got, wanted, strict=True):
            assert np.abs(other).max() > 0
            np.testing.assert_allclose(own, other, rtol=0, atol=1e-4 * np.abs(other).max())

    def trainable(self):
        is_keras = self.to == "keras"
        return self.model.trainable_weights if is_keras else self.model.trainable_params()


def tensors_in(result):
    if isinstance(result, dict | tuple | list):
        items = result.values() if isinstance(result, dict) else result
        return [x for item in items for x in tensors_in(item)]
    if torch.is_tensor(result):
        return [result.detach().numpy()]
    return [result.numpy()] if hasattr(result, "numpy") else []
