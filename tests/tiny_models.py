"""A tiny sentence encoder and tagger with random weights, in the Hugging Face layout, made without PyTorch."""

import json
import string

import numpy as np
import safetensors.numpy
import tokenizers

HIDDEN = 16
CHARACTERS = string.ascii_letters + string.digits + string.punctuation
VOCABULARY = ["[UNK]", "[PAD]", "[CLS]", "[SEP]", "[MASK]", *CHARACTERS, *(f"##{char}" for char in CHARACTERS)]


def write_tokenizer(folder, vocabulary=VOCABULARY):
    ids = {piece: index for index, piece in enumerate(vocabulary)}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordPiece(ids, unk_token="[UNK]"))
    tokenizer.normalizer = tokenizers.normalizers.BertNormalizer(lowercase=False)
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = tokenizers.processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    tokenizer.add_special_tokens(VOCABULARY[:5])
    # Published tokenizers come with leftover settings like these, which a loader must not obey.
    tokenizer.enable_truncation(7)
    tokenizer.enable_padding(length=7, pad_id=1)
    tokenizer.save(str(folder / "tokenizer.json"))
    write_json(folder / "tokenizer_config.json", {"tokenizer_class": "BertTokenizer", "do_lower_case": False})


def write_json(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value))


def edit_json(path, **changes):
    write_json(path, json.loads(path.read_text()) | changes)


def edit_weights(folder, edit):
    weights = safetensors.numpy.load_file(folder / "model.safetensors")
    edit(weights)
    safetensors.numpy.save_file(weights, folder / "model.safetensors")


def _weights(rng, vocab_size):
    shapes = {
        "embeddings.word_embeddings.weight": (vocab_size, HIDDEN),
        "embeddings.position_embeddings.weight": (160, HIDDEN),
        "embeddings.token_type_embeddings.weight": (2, HIDDEN),
    }
    norms = ["embeddings.LayerNorm"]
    for layer in ("encoder.layer.0", "encoder.layer.1"):
        sizes = {
            f"attention.{name}": (HIDDEN, HIDDEN) for name in ("self.query", "self.key", "self.value", "output.dense")
        }
        sizes |= {"intermediate.dense": (24, HIDDEN), "output.dense": (HIDDEN, 24)}
        for name, shape in sizes.items():
            shapes |= {f"{layer}.{name}.weight": shape, f"{layer}.{name}.bias": shape[:1]}
        norms += [f"{layer}.attention.output.LayerNorm", f"{layer}.output.LayerNorm"]
    weights = {name: rng.normal(0, 0.2, shape) for name, shape in shapes.items()}
    for norm in norms:
        weights |= {f"{norm}.weight": rng.normal(1, 0.1, HIDDEN), f"{norm}.bias": rng.normal(0, 0.1, HIDDEN)}
    return {name: value.astype(np.float32) for name, value in weights.items()}


def write_encoder(folder, *, seed=0, pooling=("mean_tokens",), normalize=True, max_length=60, more_subwords=()):
    vocabulary = [*VOCABULARY, *more_subwords]
    folder.mkdir(exist_ok=True)
    safetensors.numpy.save_file(_weights(np.random.default_rng(seed), len(vocabulary)), folder / "model.safetensors")
    write_tokenizer(folder, vocabulary)
    sizes = {"hidden_size": HIDDEN, "intermediate_size": 24, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = {"model_type": "bert", "vocab_size": len(vocabulary), "max_position_embeddings": 160, **sizes}
    write_json(folder / "config.json", config)
    steps = [("Transformer", ""), ("Pooling", "1_Pooling"), ("Normalize", "2_Normalize")][: 2 + normalize]
    modules = [
        {"idx": index, "name": str(index), "path": path, "type": f"sentence_transformers.models.{step}"}
        for index, (step, path) in enumerate(steps)
    ]
    write_json(folder / "modules.json", modules)
    switches = {"pooling_mode_mean_tokens": False} | {f"pooling_mode_{mode}": True for mode in pooling}
    write_json(folder / "1_Pooling" / "config.json", {"word_embedding_dimension": HIDDEN, **switches})
    write_json(folder / "sentence_bert_config.json", {"max_seq_length": max_length, "do_lower_case": False})
    return folder


# The published configs' keys, at sizes where 40 subwords go beyond the local attention and the last bucket.
NEWER_CONFIGS = {
    "modernbert": {"local_attention": 8, "global_attn_every_n_layers": 2, "global_rope_theta": 900.0}
    | {"local_rope_theta": 20.0, "pad_token_id": 1, "bos_token_id": 2, "cls_token_id": 2}
    | {"eos_token_id": 3, "sep_token_id": 3},
    "deberta-v2": {"relative_attention": True, "share_att_key": True, "pos_att_type": "p2c|c2p", "pad_token_id": 1}
    | {"norm_rel_ebd": "layer_norm", "position_biased_input": False, "position_buckets": 8}
    | {"max_relative_positions": 24},
}


def write_byte_tokenizer(folder):
    """Byte-level BPE as ModernBERT's is saved: with no prefix space, and of no class of its own."""
    pieces = [*VOCABULARY[:5], "Ġ", *CHARACTERS, *(f"Ġ{char}" for char in CHARACTERS[:-1])]
    merges = [("Ġ", char) for char in CHARACTERS[:-1]]
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE({p: i for i, p in enumerate(pieces)}, merges))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.post_processor = tokenizers.processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    tokenizer.add_special_tokens(VOCABULARY[:5])
    tokenizer.save(str(folder / "tokenizer.json"))
    roles = {f"{piece[1:-1].lower()}_token": piece for piece in VOCABULARY[:5]}
    write_json(folder / "tokenizer_config.json", {"tokenizer_class": "PreTrainedTokenizerFast", **roles})


def write_tagger(folder, tags=("B-PER", "O", "I-LOC", "I-PER", "B-LOC")):
    """A tagger that finds entities at random, with its tags in an order of its own."""
    write_encoder(folder)
    rng = np.random.default_rng(1)
    head = {
        "classifier.weight": rng.normal(0, 1, (len(tags), HIDDEN)),
        "classifier.bias": rng.normal(0, 0.1, len(tags)),
    }
    edit_weights(
        folder, lambda weights: weights.update({name: value.astype(np.float32) for name, value in head.items()})
    )
    edit_json(folder / "config.json", architectures=["BertForTokenClassification"], id2label=dict(enumerate(tags)))
    return folder
