"""spaCy's pipelines, transformers' pipelines, and token classifiers that only PyTorch runs."""

import importlib.util
import json
import os
import shutil
import sys

import numpy as np
import pytest

import jaxshift
from jaxshift import Corpus, InputError, Sentence
from jaxshift.models import DEFAULT_ENCODER
from tests import tiny_models

pytestmark = pytest.mark.slow
TEXTS = ["Mara Quill left Oslo on Monday.", "The Norwegian mayor stayed."]
PATTERNS = {"Mara Quill": "PERSON", "Oslo": "GPE", "Monday": "DATE", "Norwegian": "NORP", "Alps": "LOC"}
GOLD = [
    {"text": TEXTS[0], "label": [[0, 10, "PER"], [16, 20, "LOC"]]},
    {"text": TEXTS[1], "label": [[4, 13, "MISC"]]},
]


@pytest.fixture
def nlp():
    nlp = pytest.importorskip("spacy").blank("en")
    nlp.add_pipe("entity_ruler").add_patterns([{"pattern": name, "label": own} for name, own in PATTERNS.items()])
    return nlp


def test_a_spacy_folder_is_scored_on_conlls_types_with_the_mapping_shown(nlp, cli, tmp_path):
    nlp.to_disk(tmp_path / "rules")
    (tmp_path / "gold.jsonl").write_text("\n".join(map(json.dumps, GOLD)))
    status, out, _ = cli("evaluate", f"--model=spacy:{tmp_path}/rules", f"--target={tmp_path}/gold.jsonl", "--json")
    result = json.loads(out)
    assert (status, result["f1"], set(result["by_type"])) == (0, 1, {"PER", "LOC", "MISC"})
    assert result["label_map"] == {"PERSON": "PER", "GPE": "LOC", "NORP": "MISC", "DATE": "O"}


def test_spacys_answers_are_cached_until_the_pipeline_changes(nlp, tmp_path, monkeypatch):
    asked, pipe = [], type(nlp).pipe
    monkeypatch.setattr(type(nlp), "pipe", lambda self, texts: pipe(self, asked.extend(texts) or texts))
    first = jaxshift.tag(nlp, TEXTS, cache_dir=tmp_path)
    assert (jaxshift.tag(nlp, TEXTS, cache_dir=tmp_path), asked) == (first, TEXTS)
    nlp.get_pipe("entity_ruler").add_patterns([{"pattern": "mayor", "label": "PERSON"}])
    assert jaxshift.tag(nlp, TEXTS, cache_dir=tmp_path).entities["PERSON"] == 2


def test_what_spacy_cannot_do_is_explained(nlp, monkeypatch):
    with pytest.raises(InputError, match="spacy:en_core_web_smm: is neither an installed spaCy pipeline"):
        jaxshift.tag("spacy:en_core_web_smm", TEXTS)
    with pytest.raises(InputError, match="cannot be trained here"):
        jaxshift.train("demo:news", model="spacy:en_core_web_sm")
    nlp.remove_pipe("entity_ruler")
    with pytest.raises(InputError, match="finds no entities"):
        jaxshift.tag(nlp, TEXTS)
    monkeypatch.setitem(sys.modules, "spacy", None)
    with pytest.raises(InputError, match=r"needs spaCy.*\.\[spacy\]"):
        jaxshift.tag("spacy:en_core_web_sm", TEXTS)


@pytest.fixture(scope="module")
def electra(tmp_path_factory):
    """A tagger of an architecture that no encoder family implements."""
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    torch.manual_seed(0)
    sizes = {"embedding_size": 8, "hidden_size": 16, "intermediate_size": 16, "max_position_embeddings": 64}
    config = transformers.ElectraConfig(
        vocab_size=len(tiny_models.VOCABULARY),
        num_hidden_layers=1,
        num_attention_heads=2,
        initializer_range=1.0,
        id2label=dict(enumerate(["B-PER", "O", "I-PER", "B-LOC", "I-LOC"])),
        **sizes,
    )
    transformers.ElectraForTokenClassification(config).save_pretrained(folder := tmp_path_factory.mktemp("electra"))
    tiny_models.write_tokenizer(folder)
    return str(folder)


def test_another_architecture_gives_each_word_the_tag_of_its_first_subword(electra):
    import torch
    import transformers

    model = transformers.AutoModelForTokenClassification.from_pretrained(electra)
    sentences = [Sentence(text.split()) for text in ("Mara Quill left Oslo", "So", "The mayor stayed at home")]
    for sentence, (tags, probabilities) in zip(
        sentences, jaxshift.load_tagger(electra).predict(sentences), strict=True
    ):
        pieces = [piece for word in sentence.tokens for piece in (word[0], *(f"##{c}" for c in word[1:]))]
        ids = [tiny_models.VOCABULARY.index(piece) for piece in ("[CLS]", *pieces, "[SEP]")]
        firsts = [1 + place for place, piece in enumerate(pieces) if not piece.startswith("##")]
        expected = model(torch.tensor([ids])).logits[0, firsts].softmax(-1).detach().numpy()
        assert tags.tolist() == expected.argmax(1).tolist()
        np.testing.assert_allclose(probabilities, expected.max(1), atol=1e-5)  # float32, with and without padding


@pytest.mark.parametrize("decoding", ["argmax", "viterbi"])
def test_pytorch_tags_a_long_sentence_to_its_end(electra, decoding):
    words = ["ab", "\u200b", *"some words that go on and on".split() * 40]
    [tagged] = jaxshift.tag(electra, Corpus([Sentence(words)]), decoding=decoding)
    assert max(span.end for span in tagged.spans) > len(words) - 10
    assert decoding == "argmax" or all(span.prefixes[0] == "B" for span in tagged.spans)


def test_what_pytorch_cannot_run_is_explained(electra, tmp_path, monkeypatch):
    shutil.copytree(electra, custom := tmp_path / "custom")
    tiny_models.edit_json(custom / "config.json", auto_map={"AutoModel": "own.Model"})
    with pytest.raises(InputError, match="runs no code that comes with a model"):
        jaxshift.load_tagger(custom)
    shutil.copytree(electra, headless := tmp_path / "headless")
    tiny_models.edit_weights(headless, lambda weights: weights.pop("classifier.weight"))
    with pytest.raises(InputError, match=r"lacks the weights classifier\.weight"):
        jaxshift.load_tagger(headless)
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=r"electra architecture.*\.\[torch\]"):
        jaxshift.load_tagger(electra)


@pytest.mark.parametrize("strategy", ["none", "first", "average"])
def test_a_pipeline_gives_its_own_entities(tiny_tagger, strategy):
    transformers = pytest.importorskip("transformers")
    pipeline = transformers.pipeline("token-classification", tiny_tagger, aggregation_strategy=strategy, device="cpu")
    pipeline.tokenizer.model_max_length = 64
    # The pipeline's windows would cut longer words, and its entities are then widened.
    texts = ["Mara Quill left Oslo on Monday", " ".join(tiny_models.CHARACTERS[:62] * 2)]
    expected = pipeline(texts, aggregation_strategy=strategy.replace("none", "first"), stride=16)
    found = jaxshift.tag(pipeline, Corpus([Sentence(text.split()) for text in texts]))
    assert [[(own.name(span), span.label) for span in own.spans] for own in found] == [
        [(text[own["start"] : own["end"]], own["entity_group"]) for own in row]
        for text, row in zip(texts, expected, strict=True)
    ]
    assert found[1].spans[-1].end > 100


@pytest.fixture(scope="module")
def real_spacy():
    name = os.environ.get("SPACY_PIPELINE", "en_core_web_sm")
    if not importlib.util.find_spec("spacy") or not (os.path.isdir(name) or importlib.util.find_spec(name)):
        pytest.skip("spaCy's en_core_web_sm is not installed; SPACY_PIPELINE can name its folder.")
    return f"spacy:{name}"


def test_a_real_spacy_pipeline_serves_every_command(real_spacy, hub_model, data_dir, cli, tmp_path):
    source, target = (jaxshift.read(f"corpus:{name}", data_dir=data_dir) for name in ("pud_en", "ewt/dev"))
    jaxshift.convert(source.sample(300), tmp_path / "source.jsonl")
    jaxshift.convert(target.sample(400), tmp_path / "target.jsonl")

    def run(command, *flags):
        status, out, err = cli(command, "--json", *flags)
        assert status == 0, err
        return json.loads(out)

    given = f"--model={real_spacy}", f"--target={tmp_path}/target.jsonl"
    truth = run("evaluate", *given)
    assert (0.4 < truth["f1"] < 0.8, truth["label_map"]["GPE"]) == (True, "LOC")
    reference = hub_model("dslim/distilbert-NER")
    low, high = run("estimate", *given, f"--source={tmp_path}/source.jsonl", f"--reference={reference}")["interval"]
    assert low < truth["f1"] < high
    plan = run("audit", *given, "--types=PER,LOC,ORG", f"--output={tmp_path}/audit")
    gold = {sentence.tokens: sentence for sentence in target}
    labelled = [gold[task.tokens] for task in jaxshift.read(plan["files"]["doccano"]) if task.tokens in gold]
    low, high = jaxshift.audit(plan=tmp_path / "audit", labelled=Corpus(labelled)).interval
    assert low < truth["f1"] < high
    files = f"--source={tmp_path}/source.jsonl", f"--state={tmp_path}/monitor", "--tests=words"
    status, out, _ = cli("monitor", *given, *files, "--json")
    figures = json.loads(out)["batch"]["tagger"]
    assert (status, figures["batch"]["entity_rate"] > 1, figures["batch"]["confidence"]) == (3, True, None)
    # A student on a tiny source has much to learn from it. After a few dozen steps, it would barely tag anything.
    small = {"new_encoder": hub_model(DEFAULT_ENCODER), "max_words": 15000, "learning_rate": 3e-4}
    taught = jaxshift.adapt(source=source.sample(60), target=target.sample(500), teacher=real_spacy, **small)
    agreement = {own.name: own.agreement for own in taught.candidates}
    assert agreement["taught"] > agreement["new_encoder"]
