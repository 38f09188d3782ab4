"""ModernBERT and DeBERTa-v3 against PyTorch's: states, losses, gradients, heads, tokenizers and export."""

import dataclasses
import json
import shutil

import jax
import numpy as np
import pytest
import sentencepiece
from flax import nnx

import jaxshift
from experiments.pytorch_tags import pytorch_tags
from jaxshift.hardware import H100
from jaxshift.models import SentenceEncoder, deberta
from jaxshift.models.families import UnsupportedModelError, read_config
from jaxshift.models.hub import ModelFiles
from jaxshift.models.layers import Arithmetic, for_inference
from jaxshift.models.packing import Sequences, pack
from jaxshift.models.pretrained import Pretrained
from jaxshift.models.tokenizer import WordTokenizer
from jaxshift.training.objective import TaggerLoss, split_weights
from jaxshift.training.step import StepContext
from tests import runs, synthetic, tiny_models

pytestmark = pytest.mark.slow
torch = pytest.importorskip("torch", reason="PyTorch is the oracle here; `make test` installs it.")
transformers = pytest.importorskip("transformers")

FAMILIES = list(tiny_models.NEWER_CONFIGS)
TAGS = ("O", "B-PER", "I-PER")
BIASES = dict.fromkeys(["norm_bias", "attention_bias", "mlp_bias", "classifier_bias"], True)
run = nnx.jit(lambda network, *inputs: network(*inputs))


def random_model(folder, family, head="TokenClassification", *, noise=0.3, **changes):
    sizes = {"hidden_size": 16, "intermediate_size": 24, "num_hidden_layers": 3, "num_attention_heads": 2}
    options = {"vocab_size": len(tiny_models.VOCABULARY), "max_position_embeddings": 160, **sizes}
    options |= tiny_models.NEWER_CONFIGS[family] | {"id2label": dict(enumerate(TAGS))} | changes
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(family, **options)
    model = getattr(transformers, f"AutoModelFor{head}").from_config(config).eval()
    # Fresh weights are so small, and fresh biases so zero, that a wrong activation or a lost bias would not show.
    for parameter in model.parameters():
        parameter.data += noise * torch.randn_like(parameter)
    model.save_pretrained(folder)
    tiny_models.write_byte_tokenizer(folder)
    return model


def random_ids(*lengths):
    rng = np.random.default_rng(0)
    return [rng.integers(2, 50, length).tolist() for length in lengths]


def assert_same_as_pytorch(tagger, model, sequences, *, atol, rtol):
    """Compares states one sentence at a time and packed, and the training step's loss and gradient both ways too."""
    rng = np.random.default_rng(0)
    labels = [rng.integers(len(tagger.tags), size=len(ids)) for ids in sequences]
    outputs = [model.base_model(torch.tensor([ids])).last_hidden_state[0].detach().numpy() for ids in sequences]
    logits = torch.cat([model(torch.tensor([ids])).logits[0] for ids in sequences])
    expected = torch.nn.functional.cross_entropy(logits, torch.tensor(np.concatenate(labels)))
    expected.backward()
    np.testing.assert_allclose(run(tagger.network.encoder, np.array(sequences[:1]))[0], outputs[0], atol=atol)

    [batch] = pack(Sequences.of(sequences), subwords_per_device=128, num_devices=1)
    assert batch.segments.max() > 1
    # As many rows as sentences, so that the two layouts share their compiled programs.
    shape = len(sequences), batch.ids.shape[1]
    packed, padded = np.full((2, *shape), -1)
    packed[: len(batch.ids)] = batch.subwords
    is_real = np.arange(shape[1]) < np.array(list(map(len, sequences)))[:, None]
    padded[is_real] = np.arange(is_real.sum())
    graph, weights = split_weights(tagger.network)
    loss = TaggerLoss(graph, dropout=0)
    differentiate = jax.jit(jax.value_and_grad(lambda w, b: loss({"network": w}, b, StepContext(None, 0, None))[0]))
    for subwords in (packed, padded):
        sentences = np.repeat(np.arange(1, len(sequences) + 1), list(map(len, sequences)))
        values = {"ids": (np.concatenate(sequences), 0), "segments": (sentences, 0)}
        values["labels"] = np.concatenate(labels), -1
        arrays = {name: np.where(subwords >= 0, flat[subwords], filler) for name, (flat, filler) in values.items()}
        states = np.asarray(run(tagger.network.encoder, arrays["ids"], arrays["segments"]))
        np.testing.assert_allclose(states[subwords >= 0], np.concatenate(outputs)[subwords[subwords >= 0]], atol=atol)
        value, gradient = differentiate(weights, arrays)
        np.testing.assert_allclose(value, expected.item(), rtol=rtol)
        network = nnx.merge(graph, gradient)
        ours = {f"{model.base_model_prefix}.{name}": own for name, own in network.encoder.to_tensors().items()}
        ours |= network.transform.to_tensors() if network.transform else {}
        ours |= {"classifier.weight": network.head.kernel[...].T, "classifier.bias": network.head.bias[...]}
        assert ours.keys() == dict(model.named_parameters()).keys()
        for name, parameter in model.named_parameters():
            theirs = parameter.grad.numpy()
            assert np.linalg.norm(ours[name] - theirs) <= rtol * np.linalg.norm(theirs) + 1e-7, name


@pytest.mark.parametrize(
    ("family", "changes"),
    [
        ("modernbert", {}),
        ("modernbert", BIASES | {"hidden_activation": "silu", "classifier_activation": "relu", "norm_eps": 0.01}),
        ("deberta-v2", {}),
        ("deberta-v2", {"position_buckets": -1, "hidden_act": "gelu_new", "layer_norm_eps": 0.01}),
    ],
)
def test_states_loss_and_gradients_packed_or_not(tmp_path, family, changes):
    model = random_model(tmp_path, family, **changes)
    tagger = jaxshift.load_tagger(tmp_path, dtype="float32")
    assert_same_as_pytorch(tagger, model, random_ids(40, 3, 17, 9, 30), atol=2e-5, rtol=1e-4)  # float32 rounding


def test_the_published_modernbert(hub_model):
    name = hub_model("answerdotai/ModernBERT-base")
    tagger = Pretrained(ModelFiles(name)).with_new_head(TAGS, dtype="float32", seed=0)
    model = transformers.AutoModelForTokenClassification.from_pretrained(name, num_labels=len(TAGS)).eval()
    model.classifier.weight.data = torch.tensor(np.array(tagger.network.head.kernel[...]).T)
    news = [" ".join(sentence.tokens) for sentence in jaxshift.read("demo:news")[:20]]
    # The first is long enough for the local layers to see only part of it.
    ids = transformers.AutoTokenizer.from_pretrained(name)([" ".join(news), news[1]], truncation=True, max_length=100)
    assert_same_as_pytorch(tagger, model, ids.input_ids, atol=5e-4, rtol=1e-3)  # through 22 layers, on states up to 30


def test_both_spellings_of_a_modernberts_config_mean_the_same(tmp_path):
    random_model(tmp_path, "modernbert")
    new, raw = read_config(ModelFiles(tmp_path)), json.loads((tmp_path / "config.json").read_text())
    del raw["layer_types"], raw["rope_parameters"]
    old = raw | tiny_models.NEWER_CONFIGS["modernbert"] | {"position_embedding_type": "sans_pos"}
    tiny_models.write_json(tmp_path / "config.json", old)
    assert read_config(ModelFiles(tmp_path)) == new
    assert (new.is_local, new.local_theta) == ((False, True, False), 20)


def test_every_distance_has_its_bucket_at_the_published_sizes(tmp_path):
    random_model(tmp_path, "deberta-v2", position_buckets=256, max_relative_positions=-1, max_position_embeddings=512)
    distances = np.arange(-1024, 1025)
    buckets = transformers.models.deberta_v2.modeling_deberta_v2.make_log_bucket_position(
        torch.tensor(distances), 256, 512
    )
    ours = deberta.distance_rows(distances, read_config(ModelFiles(tmp_path)))
    np.testing.assert_array_equal(ours, (buckets.long() + 256).clamp(0, 511))


@pytest.mark.parametrize(
    ("family", "changes"),
    [("modernbert", {}), ("modernbert", BIASES | {"decoder_bias": False})]
    + [("deberta-v2", {"legacy": legacy}) for legacy in (True, False)],
)
def test_the_masked_word_head(tmp_path, family, changes):
    model, ids = random_model(tmp_path, family, "MaskedLM", **changes), np.array(random_ids(20))
    start = Pretrained(ModelFiles(tmp_path))
    encoder = start.with_new_head(TAGS, dtype="float32", seed=0).network.encoder
    head = encoder.masked_lm_head(dtype="float32", rngs=nnx.Rngs(0))
    head.load_tensors(start.tensors, model="random")
    logits, expected = run(head, run(encoder, ids), encoder.words.embedding[...]), model(torch.tensor(ids))
    np.testing.assert_allclose(logits, expected.logits.detach().numpy(), atol=5e-5)


@pytest.mark.parametrize("family", FAMILIES)
def test_bfloat16_is_close_on_any_hardware_and_dropout_works(tmp_path, family):
    random_model(tmp_path, family, noise=0.1)
    exact, ids = jaxshift.load_tagger(tmp_path, dtype="float32").network.encoder, np.array(random_ids(40, 40))
    expected, coarse = run(exact, ids), nnx.clone(exact)
    for arithmetic in (
        Arithmetic.of("bfloat16"),
        dataclasses.replace(Arithmetic.of("bfloat16", H100), in_training=True),
    ):
        coarse.arithmetic = arithmetic
        assert 0 < np.linalg.norm(run(for_inference(coarse), ids) - expected) < 0.02 * np.linalg.norm(expected)
    noisy = nnx.jit(lambda encoder, seed: encoder(ids, dropout_key=jax.random.key(seed)))
    assert 0.01 < np.abs(noisy(exact, 0) - noisy(exact, 1)).mean() < 1


@pytest.mark.parametrize("family", FAMILIES)
def test_it_embeds_as_sentence_transformers_does(tmp_path, family):
    sentence_transformers = pytest.importorskip("sentence_transformers")
    tiny_models.write_encoder(tmp_path)
    random_model(tmp_path, family)
    texts, encoder = ["Oslo", "", "Long words go on " * 9], SentenceEncoder(tmp_path, cache=False)
    theirs = sentence_transformers.SentenceTransformer(str(tmp_path)).encode(texts)
    np.testing.assert_allclose(encoder.encode(texts), theirs, atol=1e-5)
    assert type(encoder._backend).__name__ == "_FlaxEncoder"


@pytest.mark.parametrize("family", FAMILIES)
def test_a_tagger_trained_here_after_mlm_gives_the_same_tags_in_transformers(tmp_path, family):
    random_model(tmp_path / "base", family, "MaskedLM", noise=0.05)
    settings = runs.SETTINGS | {"epochs": 12, "adapt_options": {"mlm.epochs": 1}}
    tagger = jaxshift.train(runs.SOURCE, model=tmp_path / "base", target=runs.SOURCE, adapt="mlm", **settings)
    assert tagger.training.adaptation["mlm"]["had_head"]
    tagger.save(tmp_path / "saved")
    ours = [[tagger.tags[index] for index in indices] for indices, _ in tagger.predict(runs.SOURCE.sentences)]
    assert ours == pytorch_tags(str(tmp_path / "saved"), runs.SOURCE.sentences)
    assert jaxshift.evaluate(tmp_path / "saved", synthetic.spelled(50, seed=5)).f1 > 0.9
    _, found = transformers.AutoModelForTokenClassification.from_pretrained(
        tmp_path / "saved", output_loading_info=True
    )
    assert not any(found.values())


@pytest.mark.parametrize("method", ["xpiece", "random"])
def test_a_method_that_needs_wordpiece_says_so(tmp_path, method):
    random_model(tmp_path, "modernbert")
    with pytest.raises(jaxshift.InputError, match=r"has a BPE tokenizer.*defined for WordPiece"):
        jaxshift.train(runs.SOURCE, model=tmp_path, target=runs.SOURCE, adapt=method, distant_labels=True)


def test_a_deberta_with_only_its_sentencepiece_model(tmp_path):
    news, folder = jaxshift.read("demo:news"), tmp_path / "base"
    random_model(folder, "deberta-v2", vocab_size=310, pad_token_id=0)
    (folder / "tokenizer.json").unlink()
    tiny_models.write_json(folder / "tokenizer_config.json", {"do_lower_case": False, "vocab_type": "spm"})
    roles = {"pad": "[PAD]", "bos": "[CLS]", "eos": "[SEP]", "unk": "[UNK]"}
    special = {f"{role}_id": index for index, role in enumerate(roles)} | {f"{r}_piece": p for r, p in roles.items()}
    texts = (" ".join(sentence.tokens) for sentence in news)
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=texts, model_prefix=str(folder / "spm"), vocab_size=300, minloglevel=2, **special
    )
    pieces = sentencepiece.SentencePieceProcessor(str(folder / "spm.model"))
    sentences = [*news[:20], jaxshift.Sentence(["ﬁne", "U.S.", "北京"])]
    expected = [[1, *pieces.encode(" ".join(sentence.tokens)), 2] for sentence in sentences]
    jaxshift.load_tagger(folder).save(tmp_path / "saved")
    for files in map(ModelFiles, (folder, tmp_path / "saved")):
        tokenizer = WordTokenizer(files, read_config(files))
        assert [window.ids for [window] in tokenizer.windows(sentences, max_length=160)] == expected
        assert tokenizer.special_id("mask") == 300
    saved = transformers.AutoTokenizer.from_pretrained(tmp_path / "saved")
    assert saved([list(own.tokens) for own in sentences], is_split_into_words=True).input_ids == expected


@pytest.mark.parametrize(
    ("family", "changes", "message"),
    [
        ("modernbert", {"rope_scaling": {"rope_type": "yarn", "factor": 2}}, "yarn scaling"),
        ("modernbert", {"rope_parameters": {"full_attention": {"rope_type": "linear"}}}, "linear scaling"),
        ("modernbert", {"classifier_activation": "mish"}, "mish activation"),
        ("modernbert", {"is_causal": True}, "causal"),
        ("modernbert", {"model_type": "modernbert-decoder"}, "modernbert-decoder architecture"),
        ("deberta-v2", {"model_type": "deberta"}, "deberta architecture"),
        *(
            ("deberta-v2", {key: value}, f"differs from v3 in {key}")
            for key, value in {
                "conv_kernel_size": 3,
                "share_att_key": False,
                "pos_att_type": ["c2p"],
                "norm_rel_ebd": "none",
                "position_biased_input": True,
                "type_vocab_size": 2,
                "embedding_size": 8,
                "relative_attention": False,
                "attention_head_size": 4,
            }.items()
        ),
    ],
)
def test_a_variant_that_would_be_computed_wrongly_is_unsupported(tiny_tagger, tmp_path, family, changes, message):
    config = tiny_models.NEWER_CONFIGS[family] | {"model_type": family} | changes
    tiny_models.edit_json(shutil.copytree(tiny_tagger, tmp_path / "m") / "config.json", **config)
    with pytest.raises(UnsupportedModelError, match=message):
        jaxshift.models.pretrained.load_tagger(tmp_path / "m", max_length=None, dtype="float32")
