"""Training so that a tagger does in `transformers.pipeline` what it does here."""

import dataclasses
import re

import hypothesis
import hypothesis.strategies as st
import numpy as np
import pytest
import scipy.special
import tokenizers

import jaxshift
from jaxshift import Corpus, InputError, Sentence, Span
from jaxshift.models.tag_scheme import TagScheme
from jaxshift.training import raw_text
from jaxshift.training.batches import IGNORED, encode
from jaxshift.training.mixture import Dataset
from jaxshift.training.objective import SubwordLoss
from jaxshift.training.options import TrainOptions
from tests import runs, synthetic


@pytest.fixture(scope="module")
def tagger(tiny_tagger):
    return jaxshift.load_tagger(tiny_tagger)


@pytest.mark.parametrize("text", ["He said, \"Oslo's (old) port isn't $5.\"", "It rose 5%; why?", "“Yes,” she said."])
def test_words_are_attached_as_english_is_typed(text):
    [sentence] = jaxshift.read([{"text": text}], format="table").documents()[0][:1]
    as_written = raw_text.attached_words(sentence)
    assert as_written == raw_text.attached_words(Sentence(sentence.tokens))
    assert "".join(" " * (not own) + word for own, word in zip(as_written, sentence.tokens, strict=True)) == f" {text}"


@pytest.mark.parametrize("kind", [tokenizers.ByteLevelBPETokenizer, tokenizers.SentencePieceBPETokenizer])
def test_an_attached_word_has_the_subwords_of_raw_text(kind, tiny_tagger):
    trained = kind(add_prefix_space=True)
    trained.train_from_iterator(["Oslo , left (Oslo), left"] * 9, vocab_size=270, show_progress=False)
    tokenizer = jaxshift.load_tagger(tiny_tagger).tokenizer
    tokenizer.backend = tokenizers.Tokenizer.from_str(trained.to_str())
    assert tokenizer.attached(",") == trained.encode("left,").ids[-1:] != trained.encode(",").ids


WORDS = st.lists(st.sampled_from(["a", "bc", "Def", ",", "(", "\u200b", "ghijklmnop"]), min_size=1, max_size=30)


@hypothesis.given(WORDS, st.integers(10, 40), st.sampled_from([None, ("PER",)]))
def test_every_word_keeps_its_label_and_only_later_subwords_are_inside(tagger, words, max_length, types):
    corpus, options = (
        Corpus([Sentence(words, [Span(0, min(2, len(words)), "PER")])]),
        TrainOptions(max_length=max_length),
    )
    arguments = tagger, options, corpus.sentences, Dataset(corpus, types=types)
    [plain], [varied] = encode(*arguments), encode(*arguments, for_raw_text=True)
    labelled = [
        [(own.ids[at], own.labels[at]) for own in side for at in np.flatnonzero(own.labels >= 0)]
        for side in (plain, varied)
    ]
    assert labelled[0] == labelled[1]
    for own in varied:
        assert (set(own.labels[own.inside]) <= {IGNORED}, own.inside[[0, 1, -1]].any()) == (True, False)
        assert own.targets is None or np.array_equal(own.targets.sum(1), own.labels >= 0)


def test_the_loss_is_the_cross_entropy_with_the_tag_that_continues_each_word():
    scheme, logits = TagScheme(["O", "B-PER", "I-PER"]), np.random.default_rng(0).normal(size=(1, 9, 3))
    logits[0, 6] = 0, 9, 0  # An inserted word without a label, which the tagger takes for a name.
    batch = {
        "labels": np.array([[-1, 1, -1, -1, 0, -1, -1, -1, -1]]),
        "inside": np.array([[0, 0, 1, 1, 0, 1, 0, 1, 0]], bool),
    }
    expected = -scipy.special.log_softmax(logits[0], -1)[[2, 3, 5, 7], [2, 2, 0, 2]].sum() / 2
    assert SubwordLoss(0.5, scheme.continuations())(logits, batch, None) == pytest.approx(0.5 * expected, rel=1e-5)


def test_a_run_resumes_with_the_weight_that_it_began_with(tiny_encoder, tmp_path):
    def train(**more):
        return jaxshift.train(
            runs.SOURCE, model=tiny_encoder, workdir=tmp_path, checkpoint_every=2, **runs.SETTINGS, **more
        )

    runs.crash_at(5, lambda: train(subword_weight=0))
    with pytest.raises(InputError, match="--subword_weight"):
        train(subword_weight=1)
    assert not train().training.settings["subword_weight"]


@pytest.mark.slow
def test_the_cards_call_scores_as_the_tagger_does_here(tiny_encoder, tmp_path):
    transformers = pytest.importorskip("transformers")
    # The pipeline takes the parts of these names for words of their own.
    names = ("P-Q", "PER"), ("L.M", "LOC")
    source, gold = (synthetic.spelled(size, seed=size, names=names, endings=[""]) for size in (200, 60))
    settings = runs.SETTINGS | {"epochs": 12, "model": tiny_encoder}
    differences = {}
    for weight in (0, None):
        jaxshift.train(source, workdir=(folder := tmp_path / str(weight)), subword_weight=weight, **settings)
        result = jaxshift.evaluate([folder, f"pipeline:{folder}"], gold)
        differences[weight] = result.comparisons[0].difference
    assert (result.f1 > 0.9, differences[None] > -0.02, differences[0] < -0.3) == (True, True, True)
    scope = {"transformers": transformers, "THIS_FOLDER": str(folder / "model")}
    exec(re.search(r"```python\n(.*?)```", (folder / "model/README.md").read_text(), re.DOTALL)[1], scope)
    tagged = scope["ner"]([" ".join(sentence.tokens) for sentence in gold])
    rows = [{"text": " ".join(own.tokens), "found": found} for own, found in zip(gold, tagged, strict=True)]
    assert jaxshift.evaluate(target=gold, predictions=rows).f1 == result.models[1].f1


def test_a_predictor_of_characters_is_scored_by_characters():
    gold = jaxshift.read([{"text": "Oslo waits", "label": [[0, 4, "LOC"]]}])
    whole, part = (jaxshift.TextPredictor(lambda texts, end=end: [[(0, end, "LOC")]], cache=False) for end in (4, 3))
    assert [own.f1 for own in jaxshift.evaluate([whole, part], gold).models] == [1, 0]
    assert dataclasses.replace(jaxshift.tag(part, gold)[0], spans=None).tokens == ("Oslo", "waits")
