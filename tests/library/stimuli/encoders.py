"""A text encoder that is small enough for tests."""

import string

import torch
import transformers


def save_tiny_encoder(folder):
    letters = [f"{start}{letter}" for start in ("", "##") for letter in string.ascii_lowercase]
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters]
    transformers.BertTokenizer({token: at for at, token in enumerate(tokens)}).save_pretrained(
        folder
    )
    torch.manual_seed(0)
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 1}
    config = transformers.BertConfig(vocab_size=len(tokens), num_hidden_layers=1, **sizes)
    transformers.BertModel(config).save_pretrained(folder)
    return folder
