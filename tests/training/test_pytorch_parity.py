"""Tags, losses, gradients and updates against PyTorch's."""

import dataclasses
import shutil

import jax
import numpy as np
import pytest
from flax import nnx

import jaxshift
from experiments.pytorch_tags import pytorch_tags
from jaxshift.corpus.tags import tags_from_spans
from jaxshift.models import load_bert
from jaxshift.models.families import read_config
from jaxshift.models.hub import ModelFiles
from jaxshift.models.tokenizer import WordTokenizer
from jaxshift.models.weights import read_tensors
from jaxshift.training.mixture import Dataset
from jaxshift.training.objective import TaggerLoss, Tagging, split_weights
from jaxshift.training.options import TrainOptions
from jaxshift.training.step import StepContext
from tests import runs, tiny_models

pytestmark = pytest.mark.slow
torch = pytest.importorskip("torch", reason="PyTorch is the oracle here; `make test` installs it.")
transformers = pytest.importorskip("transformers")

NEWS = jaxshift.read("demo:news")


def our_tags(tagger, corpus):
    return [[tagger.tags[index] for index in indices] for indices, _ in tagger.predict(corpus.sentences)]


def torch_batch(folder, corpus, tags):
    batch = transformers.AutoTokenizer.from_pretrained(folder)(
        [list(sentence.tokens) for sentence in corpus], is_split_into_words=True, padding=True, return_tensors="pt"
    )
    labels = torch.full_like(batch["input_ids"], -100)
    for row, sentence in enumerate(corpus):
        for word, tag in enumerate(tags_from_spans(sentence.spans, len(sentence.tokens))[0]):
            labels[row, batch.word_ids(row).index(word)] = tags.index(tag)
    return {**batch, "labels": labels}


def random_model(auto_class, architecture, folder, **options):
    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "max_position_embeddings": 160}
    sizes["hidden_dim" if architecture == "distilbert" else "intermediate_size"] = 24
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(architecture, vocab_size=len(tiny_models.VOCABULARY), **sizes, **options)
    model = auto_class.from_config(config).eval()
    for parameter in model.parameters():
        parameter.data += 0.3 * torch.randn_like(parameter)
    model.save_pretrained(folder)
    tiny_models.write_tokenizer(folder)
    return model


def test_a_published_tagger_gives_pytorchs_tags(hub_model, data_dir):
    name, sample = (
        hub_model("dslim/bert-base-NER"),
        jaxshift.read("corpus:conll2003/test", data_dir=data_dir).sample(60),
    )
    assert our_tags(jaxshift.load_tagger(name, dtype="float32"), sample) == pytorch_tags(name, sample.sentences)


def test_a_tagger_trained_here_gives_the_same_tags_in_transformers(tiny_encoder, tmp_path):
    tagger = jaxshift.train(runs.SOURCE, model=tiny_encoder, workdir=tmp_path, **runs.SETTINGS | {"epochs": 12})
    ours = our_tags(tagger, runs.SOURCE)
    assert ours == pytorch_tags(str(tmp_path / "model"), runs.SOURCE.sentences)
    assert {tag for row in ours for tag in row} == {"O", "B-PER", "B-LOC"}
    [found] = transformers.pipeline("ner", str(tmp_path / "model"), aggregation_strategy="first")("a b Px c")
    assert (found["entity_group"], found["start"], found["end"]) == ("PER", 4, 6)


@pytest.mark.parametrize("architecture", ["distilbert", "roberta", "xlm-roberta"])
def test_each_architecture_survives_loading_and_saving(tmp_path, architecture):
    names = {0: "I-LOC", 1: "O", 2: "B-LOC"}
    model = random_model(transformers.AutoModelForTokenClassification, architecture, tmp_path / "a", id2label=names)
    tagger = jaxshift.load_tagger(tmp_path / "a", dtype="float32")
    tagger.save(tmp_path / "b")
    again = transformers.AutoModelForTokenClassification.from_pretrained(tmp_path / "b")
    torch.testing.assert_close(again.state_dict(), model.state_dict(), rtol=0, atol=0)
    assert our_tags(tagger, runs.SOURCE) == pytorch_tags(str(tmp_path / "b"), runs.SOURCE.sentences)


@pytest.mark.parametrize("name", ["dslim/bert-base-NER", "FacebookAI/roberta-base", "FacebookAI/xlm-roberta-base"])
def test_words_are_tokenized_as_in_transformers_before_and_after_saving(hub_model, tmp_path, name):
    files = ModelFiles(hub_model(name))
    tokenizer = WordTokenizer(files, read_config(files))
    shutil.copy(files.require("config.json"), tmp_path)
    for filename, content in tokenizer.files().items():
        (tmp_path / filename).write_bytes(content)
    sentences = [*NEWS[:20], jaxshift.Sentence(["Zoë's", "🎉", "U.S.", "北京", "a b"])]
    ours = [window.ids for [window] in tokenizer.windows(sentences, max_length=512)]
    for tokenizer in (
        transformers.AutoTokenizer.from_pretrained(name, add_prefix_space=True),
        transformers.AutoTokenizer.from_pretrained(tmp_path),
    ):
        assert ours == tokenizer([list(s.tokens) for s in sentences], is_split_into_words=True)["input_ids"]


def test_loss_and_gradients_on_one_batch(tiny_tagger, tmp_path):
    tagger, corpus = jaxshift.load_tagger(tiny_tagger, dtype="float32"), runs.SOURCE[:16]
    tagger.save(tmp_path / "weights")
    reference = transformers.AutoModelForTokenClassification.from_pretrained(tmp_path / "weights").eval()
    (expected := reference(**torch_batch(tmp_path / "weights", corpus, tagger.tags)).loss).backward()
    arrays = Tagging().problem(tagger, [Dataset(corpus)], TrainOptions()).batches.batch(0).arrays
    graph, weights = split_weights(tagger.network)
    differentiate = jax.jit(
        jax.value_and_grad(lambda w, b: TaggerLoss(graph, dropout=0)(w, b, StepContext(None, 0, None))[0])
    )
    with jax.default_matmul_precision("highest"):
        loss, gradient = differentiate({"network": weights}, {name: array[0] for name, array in arrays.items()})
    dataclasses.replace(tagger, network=nnx.merge(graph, gradient["network"])).save(tmp_path / "gradient")
    ours = transformers.AutoModelForTokenClassification.from_pretrained(tmp_path / "gradient").state_dict()
    np.testing.assert_allclose(loss, expected.item(), rtol=1e-5)
    # Gradients reach 1; this is float32 rounding.
    torch.testing.assert_close(ours, {name: p.grad for name, p in reference.named_parameters()}, rtol=1e-4, atol=2e-6)


def test_a_whole_run_follows_torchs_adamw_with_warmup_decay_and_clipping(tiny_tagger, tmp_path):
    corpus, settings = runs.SOURCE[:16], {"epochs": 8, "warmup": 0.25, "weight_decay": 0.5, "max_gradient_norm": 0.5}
    jaxshift.load_tagger(tiny_tagger).save(tmp_path / "start")
    tagger = jaxshift.train(
        corpus,
        model=tiny_tagger,
        workdir=tmp_path,
        dropout=0,
        subword_weight=0,
        dtype="float32",
        **runs.SETTINGS | settings,
    )
    model = transformers.AutoModelForTokenClassification.from_pretrained(tmp_path / "start").eval()
    groups = [
        {"params": [p for p in model.parameters() if p.ndim == ndim], "weight_decay": decay}
        for ndim, decay in ((2, 0.5), (1, 0))
    ]
    optimizer = torch.optim.AdamW(groups, lr=0.01)
    schedule, losses = transformers.get_linear_schedule_with_warmup(optimizer, 2, 8), []
    for _ in range(8):
        optimizer.zero_grad()
        (loss := model(**torch_batch(tmp_path / "start", corpus, tagger.tags)).loss).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 0.5)
        optimizer.step()
        schedule.step()
        losses.append(loss.item())
    np.testing.assert_allclose([row["loss"] for row in runs.metrics(tmp_path)], losses, rtol=1e-4)
    runs.assert_alike(runs.saved_weights(tmp_path), {name: value.numpy() for name, value in model.state_dict().items()})


@pytest.mark.parametrize("architecture", ["bert", "distilbert", "roberta"])
def test_the_masked_word_head(tmp_path, architecture):
    model, ids = random_model(transformers.AutoModelForMaskedLM, architecture, tmp_path), np.arange(5, 25)[None]
    bert = load_bert(tmp_path)
    head = bert.masked_lm_head(dtype="float32", rngs=nnx.Rngs(0))
    head.load_tensors(read_tensors(ModelFiles(tmp_path)), model="random")
    expected = model(torch.tensor(ids)).logits.detach().numpy()
    np.testing.assert_allclose(head(bert(ids), bert.words.embedding[...]), expected, atol=5e-5)
