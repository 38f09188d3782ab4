"""A tagger whose every answer is written in its input, so that the true F1 and the confidences are known."""

import numpy as np

from jaxshift import Corpus, Sentence, Span, Tagger


class Rigged(Tagger):
    """Tags a word such as `PER_870_x` as PER with confidence 0.87; a second model reads what follows a slash."""

    tags = ("O", "B-PER", "B-LOC", "B-MISC")

    def __init__(self, name="rigged", reads=0):
        self.name, self._reads, self.num_tagged = name, reads, 0

    def _word(self, word):
        label, _, rest = word.split("/")[-self._reads].partition("_")
        return (self.tags.index(f"B-{label}"), int(rest[:3]) / 1000) if rest else (0, 1.0)

    def predict(self, sentences):
        self.num_tagged += len(sentences)
        rows = ([self._word(word) for word in sentence.tokens] for sentence in sentences)
        return [(np.array([tag for tag, _ in row]), np.array([chance for _, chance in row])) for row in rows]


def word(number):
    """Spells a number in letters, since text that differs only in digits counts as one template."""
    return "".join(chr(97 + int(digit)) for digit in str(number))


def corpus(size, accuracy, *, seed=0, name="", missed=0.0, meta=None):
    """Each sentence has one entity. The tagger is surer of those it gets right, with no overlap."""
    rng, sentences = np.random.default_rng(seed), []
    for index, is_right in enumerate(rng.permutation(size) < round(accuracy * size)):
        label, other = rng.permutation(["PER", "LOC"])
        entity = f"{label}_{rng.integers(800, 999)}" if is_right else f"{other}_{rng.integers(400, 700)}"
        entity = "unnoticed" if rng.random() < missed else entity
        words = [f"s{word(seed)}n{word(index)}", "the", entity, *["and"] * rng.integers(1, 6)]
        sentences.append(Sentence(words, [Span(2, 3, str(label))], meta=meta))
    return Corpus(sentences, name)
