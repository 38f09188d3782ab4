"""Invented corpora whose true distribution is known."""

import dataclasses

import numpy as np

from jaxshift import Corpus, Sentence, Span

VOCABULARY = 600
ZIPF = 1 / np.arange(1, VOCABULARY + 1)


def independent(rng, num_sentences, *, words=ZIPF, types=(1, 1, 1), prefix="w", length=10):
    """Sentences of independent words, each with one entity of an independently drawn type."""
    rows = rng.choice(len(words), (num_sentences, length), p=words / np.sum(words))
    labels = rng.choice(len(types), num_sentences, p=np.divide(types, np.sum(types)))
    return Corpus(
        [
            Sentence(tuple(f"{prefix}{word}" for word in row), (Span(0, 1, f"T{label}"),))
            for row, label in zip(rows, labels, strict=True)
        ]
    )


def clustered(rng, num_documents, *, words=ZIPF, sentences=(6, 15)):
    """Documents that each have a few words and a mix of types of their own, as real ones do."""
    found = []
    for document in range(num_documents):
        own = words / np.sum(words)
        own[rng.integers(30, len(words), 5)] += 0.06
        part = independent(rng, rng.integers(*sentences), words=own, types=rng.dirichlet([1, 1, 1]))
        found += [dataclasses.replace(sentence, document=str(document)) for sentence in part]
    return Corpus(found)


def without(corpus, field):
    return Corpus([dataclasses.replace(sentence, **{field: None}) for sentence in corpus])


def spelled(num_sentences, *, seed=0, words="abcdefgh", names=(("P", "PER"), ("L", "LOC")), endings="xyz"):
    """Sentences in which a word's first letters give its type away, so that a tiny tagger learns them in seconds."""
    rng = np.random.RandomState(seed)
    sentences = []
    for _ in range(num_sentences):
        tokens = [words[index] for index in rng.randint(len(words), size=rng.randint(3, 9))]
        place, (start, label) = int(rng.randint(len(tokens))), names[rng.randint(len(names))]
        tokens[place] = start + endings[rng.randint(len(endings))]
        sentences.append(Sentence(tokens, [Span(place, place + 1, label)]))
    return Corpus(sentences, f"spelled-{seed}")
