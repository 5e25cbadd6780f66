"""Small models with random weights, each with an example, for `translate_model`."""

import json

import torch
import transformers
from planting import ROOT
from torch import nn


def from_recipe(name, wanted):
    """A class from the cell of a porting recipe that defines it."""
    cells = json.loads((ROOT / f"notebooks/porting/{name}.ipynb").read_text("utf-8"))["cells"]
    source = next(s for cell in cells if f"class {wanted}(" in (s := "".join(cell["source"])))
    names = {"__name__": name}
    exec(compile(source, f"{name}.ipynb", "exec"), names)
    return names[wanted]


def trained(model):
    """Weights of a size that carries a signal through every layer, and no two alike."""
    with torch.no_grad():
        for name, weight in model.state_dict(keep_vars=True).items():
            if name.endswith("running_var"):
                weight.uniform_(0.5, 1.5)
            elif not (isinstance(weight, nn.Parameter) or name.endswith("running_mean")):
                continue
            elif weight.squeeze().ndim > 1:
                weight.normal_(0, weight[0].numel() ** -0.5)
            else:
                weight.add_(0.1 * torch.randn_like(weight))
    return model.eval()


def hugging_face(name, head="Model", **settings):
    config = getattr(transformers, f"{name}Config")(**settings)
    return getattr(transformers, name + head)(config)


def image(size=32, batch=1, channels=3):
    return torch.randn(batch, channels, size, size)


def tokens(length=7):
    """A padded batch."""
    mask = torch.ones(2, length, dtype=torch.long)
    mask[1, -2:] = 0
    return {"input_ids": torch.randint(3, 50, (2, length)), "attention_mask": mask}


class Tagger(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(50, 8)
        self.lstm = nn.LSTM(8, 6, 2, batch_first=True, bidirectional=True, dropout=0.1)
        self.gru = nn.GRU(12, 5)
        self.head = nn.Linear(5, 3)

    def forward(self, words):
        steps, (hidden, _) = self.lstm(self.embedding(words))
        steps, last = self.gru(steps.transpose(0, 1))
        return self.head(steps), hidden[-1], last


def encoder():
    layer = nn.TransformerEncoderLayer(16, 2, 32, batch_first=True)
    padding = tokens()["attention_mask"] == 0
    return (
        nn.TransformerEncoder(layer, 3),
        (torch.randn(2, 7, 16),),
        {"src_key_padding_mask": padding},
    )


def whisper():
    sizes = {
        "d_model": 16,
        "encoder_layers": 2,
        "encoder_attention_heads": 2,
        "encoder_ffn_dim": 32,
    }
    config = transformers.WhisperConfig(num_mel_bins=8, max_source_positions=10, **sizes)
    model = transformers.models.whisper.modeling_whisper.WhisperEncoder(config)
    return model, (torch.randn(1, 8, 20),), {}


def efficientnet():
    stages = {"kernel_sizes": [3, 3, 5], "in_channels": [32, 16, 24], "out_channels": [16, 24, 40]}
    stages |= {"strides": [1, 2, 2], "num_block_repeats": [1, 2, 2], "expand_ratios": [1, 6, 6]}
    scale = {"width_coefficient": 0.25, "depth_coefficient": 1.0, "hidden_dim": 320}
    return hugging_face("EfficientNet", **stages, **scale), (image(),), {}


SMALL = {"hidden_size": 16, "num_hidden_layers": 3, "num_attention_heads": 2}
TEXT = {**SMALL, "vocab_size": 50, "intermediate_size": 32, "max_position_embeddings": 64}
VISION = {**SMALL, "image_size": 32, "patch_size": 8}
GPT = {"n_embd": 16, "n_layer": 3, "n_head": 2, "vocab_size": 50, "n_positions": 64}
MODELS = {
    "resnet18": lambda: (from_recipe("resnet18", "TorchResNet18")(), (image(64),), {}),
    "unet": lambda: (from_recipe("unet", "TorchUNet")(), (image(16, channels=1),), {}),
    "recurrent": lambda: (Tagger(), (tokens()["input_ids"],), {}),
    "encoder": encoder,
    "mobilenet": lambda: (hugging_face("MobileNetV2", depth_multiplier=0.25), (image(64),), {}),
    "efficientnet": efficientnet,
    "vit": lambda: (hugging_face("ViT", **VISION, intermediate_size=32), (image(),), {}),
    "dinov2": lambda: (hugging_face("Dinov2", **VISION), (image(),), {}),
    "bert": lambda: (hugging_face("Bert", **TEXT), (), tokens()),
    "gpt2": lambda: (hugging_face("GPT2", "LMHeadModel", **GPT), (), tokens()),
    "whisper": whisper,
}


def built(name, models=MODELS):
    torch.manual_seed(0)
    model, args, kwargs = models[name]()
    return trained(model), args, kwargs
