"""Reads word vectors in GloVe's text format: a word and its numbers on each line."""

import hashlib
from collections.abc import Sequence

import numpy as np

from jaxshift.corpus.text_file import TextFile
from jaxshift.files import PathLike, to_path


def read_vectors(path: PathLike, words: Sequence[str], size: int) -> tuple[dict[int, np.ndarray], str]:
    """Returns the vector of each word that has one, as written or else in lower case, by index; and their digest."""
    file, wanted = TextFile(to_path(path)), {form for word in words for form in (word, word.lower())}
    vectors: dict[str, np.ndarray] = {}
    for number, line in enumerate(file.lines(), 1):
        word, _, rest = line.partition(" ")
        # word2vec's files open with their sizes.
        if word not in wanted or word in vectors or (number == 1 and word.isdigit() and rest.strip().isdigit()):
            continue
        try:
            vector = np.array(rest.split(), np.float32)
        except ValueError:
            continue  # A phrase that starts with the word.
        if len(vector) != size or not np.isfinite(vector).all():
            fix = f"Set multicell.word_size={len(vector)}." if len(vector) != size else "Download the file again."
            raise file.error(f"is not a word and {size} finite numbers. {fix}", number)
        vectors[word] = vector
    forms = (word if word in vectors else word.lower() for word in words)
    found = {index: vectors[form] for index, form in enumerate(forms) if form in vectors}
    if not found:
        raise file.error("has a vector for none of the corpora's words. Give a text file such as glove.6B.100d.txt.")
    return found, hashlib.sha256(np.stack(list(found.values())).tobytes()).hexdigest()
