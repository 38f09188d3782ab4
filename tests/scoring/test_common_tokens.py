"""Predictions over the very same text are scored by characters, however each file is cut into words and sentences."""

import itertools
import json
import pathlib
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

import jaxshift
from jaxshift import Corpus, InputError, Sentence, Span
from jaxshift.scoring.alignment import written_name
from jaxshift.scoring.common_tokens import on_common_tokens

CASES = pathlib.Path(__file__).parent / "cases"
WORDS = "Ilka Avern-based U.S. don't Hello! went. Dr. Oru's (Vane), 3.5km @tessel Zoë 東京都 한국 It a/b end?".split()


def read(texts, entities):
    rows = [{"text": text, "label": list(map(list, own))} for text, own in zip(texts, entities, strict=True)]
    return jaxshift.read(rows, format="doccano")


def score(gold, predictions, **options):
    return jaxshift.evaluate(target=gold, predictions=predictions, num_resamples=9, **options)


@st.composite
def labellings(draw, count):
    """Draws some texts, and `count` labellings of them that share some entities. Those may start and end anywhere."""
    pieces = st.tuples(st.sampled_from(WORDS), st.sampled_from([" ", " ", " ", "  ", "\n"])).map("".join)
    texts = draw(st.lists(st.lists(pieces, min_size=1, max_size=10).map("".join), min_size=1, max_size=3))
    found = [[] for _ in range(count)]
    for text in texts:
        letter = st.sampled_from([index for index, character in enumerate(text) if not character.isspace()])
        drawn = draw(st.lists(st.tuples(letter, letter, st.sampled_from(["PER", "LOC"])), max_size=5))
        pool = sorted({(min(a, b), max(a, b) + 1, label) for a, b, label in drawn})
        for own in found:
            own.append([entity for entity in pool if draw(st.booleans())])
    return texts, found


def as_set(entities, label=None):
    return {(row, *entity) for row, own in enumerate(entities) for entity in own if label in (None, entity[2])}


@pytest.mark.parametrize(("case", "f1"), [("inside_word", 2 / 3), ("mid_word", 0.5), ("sentence_end", 2 / 3)])
def test_entities_that_change_the_cuts_are_scored_either_way_round(cli, case, f1):
    for gold, predicted in itertools.permutations([CASES / f"{case}_gold.jsonl", CASES / f"{case}_predicted.jsonl"]):
        status, out, _ = cli("evaluate", f"--target={gold}", f"--predictions={predicted}", "--json")
        assert (status, json.loads(out)["f1"]) == (0, pytest.approx(f1))


@given(labellings(2))
def test_counts_equal_those_of_character_offsets(drawn):
    texts, (gold, predicted) = drawn
    result = score(read(texts, gold), read(texts, predicted))
    for label, scores in (result.by_type | {None: result}).items():
        wanted, found = as_set(gold, label), as_set(predicted, label)
        counts = scores.num_correct, scores.num_gold, scores.num_predicted
        assert counts == (len(wanted & found), len(wanted), len(found))


@given(labellings(3))
def test_several_corpora_get_the_same_tokens_and_every_entity_keeps_its_characters(drawn):
    texts, entities = drawn
    corpora = on_common_tokens(*(read(texts, own) for own in entities))
    assert len({tuple((s.tokens, s.document, s.text, s.offsets) for s in corpus) for corpus in corpora}) == 1
    for corpus, own in zip(corpora, entities, strict=True):
        wanted = [("".join(texts[row][start:end].split()), label) for row, start, end, label in as_set(own)]
        found = [(written_name(s, span).replace(" ", ""), span.label) for s in corpus for span in s.spans]
        assert sorted(found) == sorted(wanted)


def test_a_name_that_had_to_be_cut_is_quoted_and_recognized_whole():
    gold, predicted = (jaxshift.read(CASES / f"mid_word_{side}.jsonl") for side in ("gold", "predicted"))
    result = score(gold, predicted, source=Corpus.from_tags([["Ilka", "Brandvold"]], [["B-PER", "I-PER"]]))
    [mistake] = result.quotes["wrong_boundary"]
    assert (mistake.gold, mistake.predicted) == (("Ilka Brandvold", "PER"), ("Ilka Brand", "PER"))
    assert (result.names["seen"].num_gold, result.names["seen"].recall) == (1, 0)


def test_what_tag_writes_for_the_raw_text_is_scored(cli, tiny_tagger, tmp_path):
    text = "We booked Hello! Avern for the Oru-based Vane."
    (tmp_path / "raw.txt").write_text(text)
    (tmp_path / "gold.jsonl").write_text(json.dumps({"text": text, "label": [[10, 22, "ORG"], [31, 34, "LOC"]]}))
    tagged = jaxshift.tag(tiny_tagger, tmp_path / "raw.txt", tmp_path / "tagged.jsonl")
    result = score(tmp_path / "gold.jsonl", tmp_path / "tagged.jsonl")
    assert (result.num_gold, result.num_predicted) == (2, sum(tagged.entities.values()))


def test_tokens_meet_text_in_another_normal_form_and_keep_their_scores_and_places(read_text):
    gold = read_text("Zoë B-PER\nVane I-PER\n\nleft O\nNew-York B-LOC\n", "gold.conll")
    text = unicodedata.normalize("NFD", "Zoë Vane left New-York")
    spans = [{"start": 0, "end": 9, "entity_group": "PER", "score": 0.5}]
    spans += [{"start": 19, "end": 23, "entity_group": "LOC", "score": 0.25}]
    gold, predicted = on_common_tokens(gold, read_text(json.dumps({"text": text, "entities": spans}), "found.jsonl"))
    assert [sentence.tokens for sentence in predicted] == [("Zoë", "Vane"), ("left", "New-", "York")]
    assert [sentence.spans for sentence in gold] == [(Span(0, 2, "PER"),), (Span(1, 3, "LOC"),)]
    assert [(span.start, span.score) for sentence in predicted for span in sentence.spans] == [(0, 0.5), (2, 0.25)]
    assert predicted[1].file.endswith("found.jsonl")


def test_only_labelled_text_needs_predictions():
    gold = Corpus([Sentence(["Ilka"], [Span(0, 1, "PER")], text="Ilka"), Sentence(["went", "home"])])
    predicted = Corpus([Sentence(["Il", "ka"], [Span(0, 2, "PER")]), Sentence(["wenthome"])])
    assert score(gold, predicted).f1 == 1
    with pytest.raises(InputError, match="a sentence has no tags"):
        score(gold, Corpus([Sentence(["Il"], []), Sentence(["ka", "wenthome"])]))


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (
            ["Avern-based yards.", "Oru left."],
            r"found.jsonl:2: the text reads 'left \.', but at \S+:2 it reads 'came \.'",
        ),
        (["Avern-based yards."], r"found.jsonl:1: the text has ended, but at \S+gold.jsonl:2 it reads 'Oru came"),
        (["Avern-based yards.", "Oru came.", "More."], r"found.jsonl:3: the text reads 'More \.', but .* has ended"),
        (["Oru came.", "Avern-based yards."], r"found.jsonl:1: the text reads 'Oru came \.', but at \S+gold.jsonl:1"),
    ],
)
def test_another_text_is_refused_where_it_first_differs_and_not_at_a_mere_cut(read_text, texts, message):
    rows = [{"text": "Avern-based yards.", "label": [[0, 5, "LOC"]]}, {"text": "Oru came.", "label": [[0, 3, "PER"]]}]
    gold = read_text("\n".join(map(json.dumps, rows)), "gold.jsonl")
    found = read_text("\n".join(json.dumps({"text": text, "label": []}) for text in texts), "found.jsonl")
    with pytest.raises(InputError, match=message):
        score(gold, found)
