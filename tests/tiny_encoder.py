"""A sentence-transformers model that is built from a configuration, with no download."""

import json

import pytest

from sknbon._encoder import named

library = pytest.importorskip("sentence_transformers", reason="needs the extra encoder")
torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "notice", *map(chr, range(0x4E00, 0x6000))]


def build(folder, seed=0, hides_topics=False):
    """Save a BERT that knows what `Thesaurus` does, and reads 40 of its 64 positions.

    If it `hides_topics`, its last layer drops them, until it is tuned.
    """
    sizes = {"hidden_size": 12, "intermediate_size": 8, "max_position_embeddings": 64}
    torch.manual_seed(seed)
    config = transformers.BertConfig(
        vocab_size=len(WORDS), num_hidden_layers=1, num_attention_heads=1, **sizes
    )
    bert = transformers.BertModel(config)
    with torch.no_grad():
        table = bert.embeddings.word_embeddings.weight
        table[range(6, len(WORDS)), [ord(own) % 3 for own in WORDS[6:]]] += 1
        if hides_topics:
            bert.encoder.layer[0].output.LayerNorm.weight[:] = torch.tensor([0.0] * 3 + [0.3] * 9)
    bert.save_pretrained(folder)
    transformers.BertTokenizer(vocab={own: i for i, own in enumerate(WORDS)}).save_pretrained(
        folder
    )
    model = library.SentenceTransformer(str(folder), device="cpu")
    model.max_seq_length = 40
    model.save(str(folder), create_model_card=False)
    # As in the published models, the limit is in this file and not in the tokenizer's.
    edit(folder / "sentence_bert_config.json", max_seq_length=40)
    edit(folder / "tokenizer_config.json", model_max_length=64)
    return folder


def require_minilm():
    """Skip the test unless the real model can be loaded."""
    try:
        named.load(MINILM, None, "cpu", -1)
    except OSError:
        pytest.skip("needs all-MiniLM-L6-v2, from the network or the cache")


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))
