"""Invents a large corpus with the proportions of a real one: no public corpus here has a million sentences."""

import pathlib

import numpy as np

_WORDS_PER_SENTENCE = 18
_SENTENCES_PER_CHUNK = 10_000
_TAGS = np.array(["O", "B-PER", "B-LOC", "B-ORG"])


def write_large_corpus(path: pathlib.Path, num_sentences: int, *, seed: int) -> None:
    """Writes unmarked columns, which cost the tests most: a Zipfian vocabulary, and rare words that come in bursts."""
    rng = np.random.default_rng(seed)
    with path.open("w") as file:
        for start in range(0, num_sentences, _SENTENCES_PER_CHUNK):
            shape = min(_SENTENCES_PER_CHUNK, num_sentences - start), _WORDS_PER_SENTENCE
            words = np.exp(rng.uniform(0, np.log(500_000), shape)).astype(int)
            words[:, 0] = words[np.arange(len(words)) // 15, 1]
            tags = rng.choice(_TAGS, shape, p=[0.91, 0.03, 0.03, 0.03])
            for row, labels in zip(words.tolist(), tags.tolist(), strict=True):
                file.writelines(f"w{word}\t{tag}\n" for word, tag in zip(row, labels, strict=True))
                file.write("\n")
