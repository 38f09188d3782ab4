"""Functions of raw text as predictors."""

import json
import re

import hypothesis
import hypothesis.strategies as st
import numpy as np
import pytest

import jaxshift
from jaxshift import Corpus, InputError, Sentence, TextPredictor

TEXTS = ["Mara Quill left Oslo.", "Nothing happened.", "Oslo's mayor met Mara Quill."]
KNOWN = {"Mara Quill": "PER", "Oslo": "LOC"}
FOUND = [[("Mara Quill", "PER"), ("Oslo", "LOC")], [], [("Oslo", "LOC"), ("Mara Quill", "PER")]]


def matches(text):
    return [(match.start(), match.end(), KNOWN[match[0]]) for match in re.finditer("|".join(KNOWN), text)]


def named(corpus):
    return [[(sentence.name(span), span.label) for span in sentence.spans] for sentence in corpus]


SHAPES = {
    "tuples": matches,
    "a generator": lambda text: (match for match in matches(text)),
    "NumPy's numbers": lambda text: [(np.int64(a), np.int32(b), t, np.float32(0.5)) for a, b, t in matches(text)],
    "GLiNER's": lambda text: [{"start": a, "end": b, "text": text[a:b], "label": t} for a, b, t in matches(text)],
    "a pipeline's": lambda text: [{"start": a, "end": b, "entity_group": t, "score": 1.0} for a, b, t in matches(text)],
    "names": lambda text: [{"text": text[a:b], "type": t} for a, b, t in matches(text)],
    "pairs": lambda text: [(text[a:b], t) for a, b, t in matches(text)],
    "fenced": lambda text: f"Sure!\n```json\n{json.dumps({t: [text[a:b]] for a, b, t in matches(text)})}\n```",
}


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_of_answer_gives_the_same_entities(shape):
    assert named(jaxshift.tag(lambda texts: [SHAPES[shape](text) for text in texts], TEXTS)) == FOUND


@hypothesis.given(st.lists(st.text("ab😀é", min_size=1, max_size=4), min_size=1, max_size=6), st.data())
def test_an_entity_covers_the_words_that_its_characters_touch(words, data):
    text = " ".join(words)
    owners = [owner for index, word in enumerate(words) for owner in (*[index] * len(word), None)]
    start = data.draw(st.integers(0, len(text) - 1))
    end = data.draw(st.integers(start + 1, len(text)))
    touched = [owner for owner in owners[start:end] if owner is not None]
    hypothesis.assume(touched)
    [[span]] = TextPredictor(lambda texts: [[(start, end, "X")]], cache=False).predict_spans([Sentence(words)])
    assert (span.start, span.end) == (touched[0], touched[-1] + 1)


def test_names_that_are_not_in_the_text_are_counted_and_shown():
    def invents(texts):
        return [{"LOC": ["Oslo", "Atlantis"]} for _ in texts]

    [note] = jaxshift.tag(invents, TEXTS).notes
    assert re.search(r"invents gave 4 names not in the text.*'Atlantis', 'Oslo'", note)


class Counting:
    """Fails on any text with a word of `bad`, and remembers the texts that it has answered."""

    def __init__(self, bad=()):
        self.bad, self.answered = bad, []

    def __call__(self, texts):
        if any(word in text.split() for text in texts for word in self.bad):
            raise ConnectionError("too many requests")
        self.answered += texts
        return list(map(matches, texts))


@pytest.fixture
def lines(tmp_path):
    rows = (json.dumps({"text": f"Ticket {number} is from Oslo."}) for number in range(1, 101))
    (tmp_path / "new.jsonl").write_text("\n".join(rows))
    return {"input": tmp_path / "new.jsonl", "cache_dir": tmp_path / "cache"}


def test_a_failure_names_its_row_and_costs_no_answer(lines, caplog):
    with pytest.raises(
        InputError, match=r"ConnectionError 'too many requests' for .*new.jsonl:70\. Its answers so far"
    ):
        jaxshift.tag(first := Counting(["70"]), **lines)
    assert jaxshift.tag(second := Counting(), **lines).entities == {"LOC": 100}
    assert (len(first.answered), len(second.answered), "before it failed" in caplog.text) == (69, 31, True)
    # Its model or its prompt may have changed since.
    jaxshift.tag(third := Counting(), **lines)
    assert len(third.answered) == 100


def test_a_second_failure_keeps_the_answers_of_both_runs(lines):
    for bad in ("40", "90"):
        with pytest.raises(InputError, match=f"new.jsonl:{bad}"):
            jaxshift.tag(Counting([bad]), **lines)
    jaxshift.tag(last := Counting(), **lines)
    assert len(last.answered) == 11


def test_a_version_keeps_the_answers_for_later_runs_and_holds_no_text(lines):
    def num_asked(version, **options):
        predictor = TextPredictor(function := Counting(), version=version, cache_dir=lines["cache_dir"], **options)
        assert jaxshift.tag(predictor, **lines).entities == {"LOC": 100}
        return len(function.answered)

    assert [num_asked("1"), num_asked("1"), num_asked("2"), num_asked("1", cache=False)] == [100, 0, 100, 100]
    assert [b"Oslo" in file.read_bytes() for file in lines["cache_dir"].rglob("*.sqlite")] == [False, False]


def test_nocache_writes_nothing_even_after_a_failure(lines):
    with pytest.raises(InputError, match=r"new.jsonl:70\.$"):
        jaxshift.tag(Counting(["70"]), **lines, cache=False)
    assert not lines["cache_dir"].exists()


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ([(5, 99, "LOC")], "offsets from 5 to 99 in a text of 22 characters"),
        ([(-1, 3, "LOC")], "offsets from -1 to 3"),
        ([(3, 3, "LOC")], "offsets from 3 to 3"),
        ([(6, 7, "LOC")], "covers only spaces"),
        ([(0.5, 3, "LOC")], r"\(start, end, type\)"),
        ([(0, 3)], r"\(start, end, type\)"),
        ([{"start": 0, "end": 3}], r"\(start, end, type\)"),
        ([(0, 3, "LOC", 87)], "the score 87"),
        ([(0, 3, "LOC", float("nan"))], "the score nan"),
        ('[{"text": "Oslo", "ty', "cut short"),
        ("I cannot help with that.", "holds no JSON"),
        (None, "None in place of entities"),
    ],
)
def test_a_bad_answer_is_named_by_its_row_and_cause(lines, row, message):
    with pytest.raises(InputError, match=rf"new.jsonl:7: .*{message}"):
        jaxshift.tag(lambda texts: [row if " 7 " in text else [] for text in texts], **lines)


@pytest.mark.parametrize(("answer", "message"), [([[]], "1 row"), (None, "no list"), ("[]", "no list")])
def test_too_few_rows_are_refused(lines, answer, message):
    with pytest.raises(InputError, match=rf"returned {message} for the 32 texts from .*new.jsonl:1 on"):
        jaxshift.tag(lambda texts: answer, **lines)


def test_a_function_is_scored_and_audited(tmp_path):
    def finds(texts):
        return map(matches, texts)

    gold = jaxshift.tag(finds, TEXTS)
    assert jaxshift.evaluate(finds, gold).f1 == 1
    assert jaxshift.audit(finds, Corpus.from_texts(TEXTS), output=tmp_path).models == ("finds",)
