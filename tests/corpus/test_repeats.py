import itertools

import numpy as np
import pytest

from jaxshift import Corpus, Sentence
from jaxshift.corpus import repeats, segmentation
from tests import synthetic


def groups(*texts):
    return repeats.groups(segmentation.sentence(text, "en") for text in texts)


@pytest.mark.parametrize(
    "texts",
    [
        ("Thanks!", "Thanks!", "Thanks"),
        ("Refund order 657.", "Refund order 1,200.50", "Refund order INC-0042!", "Refund order 12 / 7"),
        ("It doesn't say “paid”.", 'It doesn’t say "paid".'),
        ("Write to a@example.com", "Write to https://example.com/b", "Write to @help"),
        ("Anna said the box was left in Rome.", "Tom Khan said the box was left in New York."),
        ("订单 12 已发货", "订单 345 已发货"),
        ("3 - 1", "3 - 1"),
    ],
)
def test_near_copies_form_one_group(texts):
    assert set(groups(*texts)) == {0}


@pytest.mark.parametrize(
    "texts",
    [
        ("Refund order 657.", "Cancel order 657.", "Refund 657 order."),
        ("Anna met Tom.", "Mara met Omar."),
        ("3 - 1", "2 - 0", "Leeds 3 2 1", "Leeds 4 2 2"),
        ("🎉", "😡", "?"),
        ("a bc", "ab c"),
        ("वह दिन", "वह दान"),
    ],
)
def test_other_sentences_stay_apart(texts):
    assert groups(*texts) == list(range(len(texts)))


def test_words_that_all_have_digits_are_not_slots():
    corpus = synthetic.independent(np.random.default_rng(0), 300)
    assert repeats.groups(Corpus([*corpus, corpus[7]])) == [*range(300), 7]


@pytest.mark.parametrize("seed", range(5))
def test_filled_templates_are_recovered(seed):
    rng = np.random.default_rng(seed)
    words = list(map("".join, itertools.product("abcdefgh", repeat=3)))
    frames = [rng.permutation([*rng.choice(words, 7), "NUMBER", "NAME"]).tolist() for _ in range(20)]
    truth = rng.integers(len(frames), size=200).tolist()

    def filled(frame):
        slots = {"NUMBER": [str(rng.integers(10**6))], "NAME": map(str.title, rng.choice(words, rng.integers(1, 3)))}
        return Sentence([token for word in frame for token in slots.get(word, [word])])

    order = list(dict.fromkeys(truth))
    assert repeats.groups(filled(frames[index]) for index in truth) == list(map(order.index, truth))
