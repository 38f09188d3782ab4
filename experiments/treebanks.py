"""A treebank's sentences as they were written, which its files give in comments."""

import dataclasses
import pathlib

from jaxshift import Corpus

_TEXT = "# text = "


def with_written_text(treebank: Corpus) -> Corpus:
    """Gives each sentence of a whole corpus, read from one file, its text."""
    lines = pathlib.Path(str(treebank[0].file)).read_text(encoding="utf-8").split("\n")
    texts = [line.removeprefix(_TEXT) for line in lines if line.startswith(_TEXT)]
    return Corpus([dataclasses.replace(own, text=text) for own, text in zip(treebank, texts, strict=True)])
