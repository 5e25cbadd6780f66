"""The sentence encoder, on another BERT and other batches than its page uses."""

import numpy as np
import pytest
import torch
from copied_code import first_cell
from transformers import BertConfig, BertModel


@pytest.fixture
def encoder():
    torch.manual_seed(0)
    sizes = {"hidden_size": 6, "num_attention_heads": 2, "intermediate_size": 5}
    bert = BertModel(BertConfig(vocab_size=11, num_hidden_layers=1, **sizes))
    return first_cell("porting/port-a-model").SentenceEncoder(bert).eval().requires_grad_(False)


@pytest.mark.parametrize("dtype", [torch.int64, torch.bool, torch.float32])
@pytest.mark.parametrize("lengths", [[1], [4, 1, 3]])
def test_padding_does_not_change_an_embedding(encoder, lengths, dtype):
    ids = torch.randint(1, 11, (len(lengths), 4))
    mask = torch.arange(4) < torch.tensor(lengths)[:, None]
    for row, length, embedding in zip(ids, lengths, encoder(ids, mask.to(dtype)), strict=True):
        mean = encoder.bert(row[None, :length]).last_hidden_state[0].numpy().mean(0)
        np.testing.assert_allclose(embedding, mean / np.linalg.norm(mean), atol=1e-5)


def test_a_row_of_padding_alone_gives_zeros(encoder):
    embeddings = encoder(torch.tensor([[3, 4], [0, 0]]), torch.tensor([[1, 1], [0, 0]]))
    assert embeddings[1].tolist() == [0] * 6
