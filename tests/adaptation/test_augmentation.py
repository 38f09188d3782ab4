import collections
import concurrent.futures
import dataclasses
import functools
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxshift import Corpus, Sentence, Span
from jaxshift.adaptation import augmentation
from jaxshift.adaptation.augmentation import Chain, NameSwapping, PseudowordInsertion, Recasing, names_in
from jaxshift.training.mixture import SoftSentence

WORDS = tuple("Then mARA McQuill flew to OSLO and never came back from there again".split())
SENTENCE = Sentence(WORDS, (Span(1, 3, "PER"), Span(5, 6, "LOC")))
NAMES = {"PER": [("Ida",), ("Jo", "van", "Lind")], "LOC": [("New", "Bay")]}


def test_each_case_is_drawn_as_often_as_its_share():
    noise = Recasing(lower=0.3, upper=0.1, title=0.2, mixed=0.15)
    text = " ".join(WORDS)
    styles = {text: "same", text.lower(): "lower", text.upper(): "upper", text.title(): "title"}
    drawn = [noise(SENTENCE, seed=7, epoch=epoch) for epoch in range(2000)]
    counts = collections.Counter(styles.get(" ".join(own.tokens), "mixed") for own in drawn)
    shares = [counts[name] / len(drawn) for name in ("lower", "upper", "title", "mixed", "same")]
    np.testing.assert_allclose(shares, [0.3, 0.1, 0.2, 0.15, 0.25], atol=0.035)  # three standard errors
    assert {(" ".join(own.tokens).lower(), own.spans) for own in drawn} == {(text.lower(), SENTENCE.spans)}
    assert drawn[:50] == [noise(SENTENCE, seed=7, epoch=epoch) for epoch in range(50)]


@pytest.mark.parametrize(("style", "name"), [(str.lower, "lower"), (str.upper, "upper"), (str.capitalize, "title")])
def test_the_noise_follows_the_targets_case(style, name):
    words = "Then Mara flew to the coast and never came back".split()
    source, target = Corpus([Sentence(words)] * 30), Corpus([Sentence(list(map(style, words)))] * 30)
    assert Recasing.fitted(source, source) == Recasing()
    shares = dataclasses.asdict(Recasing.fitted(source, target))
    assert (max(shares, key=shares.get), shares[name] > 0.3, sum(shares.values()) < 0.85) == (name, True, True)


def outside(sentence):
    inside = {index for span in sentence.spans for index in range(span.start, span.end)}
    return [word for index, word in enumerate(sentence.tokens) if index not in inside]


@given(seed=st.integers(0, 2**32 - 1), epoch=st.integers(0, 50), rate=st.floats(0, 1))
def test_swapping_keeps_the_context_and_the_types(seed, epoch, rate):
    swapped = NameSwapping(rate, [NAMES])(SENTENCE, seed, epoch)
    assert (outside(swapped), [span.label for span in swapped.spans]) == (outside(SENTENCE), ["PER", "LOC"])
    for label, [name] in names_in([swapped]).items():
        assert name in NAMES[label] + names_in([SENTENCE])[label]


@given(seed=st.integers(0, 2**32 - 1), epoch=st.integers(0, 50))
def test_pseudowords_go_outside_the_entities_and_nothing_else_changes(seed, epoch):
    noisy = PseudowordInsertion(["zzzz", "qqqqq"], rate=1)(SENTENCE, seed, epoch)
    kept = [word for word in noisy.tokens if not set(word.lower()) <= set("zq")]
    assert (kept, names_in([noisy])) == (list(WORDS), names_in([SENTENCE]))
    assert len(noisy.tokens) - len(WORDS) in (1, 2)


def test_pseudowords_are_made_of_common_words_and_left_out_where_there_are_none():
    words = PseudowordInsertion.common_words(Corpus([SENTENCE]))
    assert words == ["again", "back", "came", "flew", "from", "never", "there"]
    assert PseudowordInsertion([], rate=1)(SENTENCE, 0, 0) is SENTENCE


def test_a_short_list_of_names_is_drawn_from_as_often_as_a_long_one():
    swapping = NameSwapping(0.5, [{"LOC": [("Rome",)]}, {"LOC": [(f"Town{n}",) for n in range(500)]}])
    counts = collections.Counter(swapping(SENTENCE, 0, epoch).tokens[5] for epoch in range(2000))
    np.testing.assert_allclose([counts["OSLO"] / 2000, counts["Rome"] / 2000], [0.5, 0.25], atol=0.035)


@pytest.mark.parametrize(
    "sentence",
    [Sentence(WORDS, (Span(1, 3, "PER"), Span(2, 3, "LOC"))), SoftSentence(WORDS, SENTENCE.spans, weights=np.ones(13))],
)
def test_nested_entities_and_soft_labels_keep_their_words(sentence):
    assert NameSwapping(1, [NAMES])(sentence, 0, 0) is sentence


def test_threads_get_the_noise_of_a_new_generator_for_each_sentence(monkeypatch, request):
    noise = Chain((NameSwapping(0.5, [NAMES]), PseudowordInsertion(["zzzz", "qqqqq"]), Recasing(mixed=0.5)))

    def drawn(seed):
        return [noise(SENTENCE, seed, epoch) for epoch in range(1000)]

    request.addfinalizer(functools.partial(sys.setswitchinterval, sys.getswitchinterval()))
    sys.setswitchinterval(1e-6)
    with concurrent.futures.ThreadPoolExecutor(4) as threads:
        found = list(threads.map(drawn, range(4)))
    monkeypatch.setattr(augmentation, "_random", lambda *seeds: np.random.RandomState(seeds))
    assert found == list(map(drawn, range(4)))
