import json
import os
import shutil
import threading
import tracemalloc

import jax
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import jaxshift
from jaxshift import Corpus, InputError, Sentence
from jaxshift.corpus.tags import spans_from_tags
from tests import tiny_models


@pytest.fixture(scope="module")
def tagger(tiny_tagger):
    return jaxshift.load_tagger(tiny_tagger, max_length=40, dtype="float32")


def test_spans_and_scores_follow_from_each_words_first_subword(tagger):
    assert (tagger.tags[:3], tagger.types) == (("B-PER", "O", "I-LOC"), ("PER", "LOC"))
    sentence = Sentence(["Mara", "Quill", "left", "St.", "Olav's", "today"])
    encoding = tagger.tokenizer.backend.encode(sentence.tokens, is_pretokenized=True)
    word_probabilities = np.asarray(jax.nn.softmax(tagger.network(np.array([encoding.ids]))))[0]
    firsts = word_probabilities[[encoding.word_ids.index(word) for word in range(6)]]
    # Its neighbours in the packed row must make no difference.
    found = tagger.tag(Corpus([Sentence(["a"]), sentence, Sentence(["bc", "d"])]))[1]
    assert found.spans == spans_from_tags([tagger.tags[index] for index in firsts.argmax(1)]) != ()
    expected = [firsts.max(1)[span.start : span.end].min() for span in found.spans]
    np.testing.assert_allclose([span.score for span in found.spans], expected, atol=1e-4)


AWKWARD = st.sampled_from(
    ["", " ", "\u200b", "\x00", "[SEP]", "[PAD]", "🎉", "a" * 99, "-" * 300, "北京", "\ud83c", "a b"]
)


@settings(max_examples=25)
@given(st.lists(st.lists(AWKWARD | st.text(max_size=5), max_size=70), max_size=4))
def test_no_word_is_ever_dropped(tagger, rows):
    predictions = tagger.predict([Sentence(row) for row in rows])
    assert [len(tags) for tags, _ in predictions] == list(map(len, rows))
    assert all((word_probabilities >= 1 / len(tagger.tags)).all() for _, word_probabilities in predictions)


def test_a_long_sentence_is_tagged_as_its_windows_would_be(tagger):
    words = list(np.random.default_rng(0).choice(list("abcdefgh"), 500))
    [(tags, _), (start, _), (end, _)] = tagger.predict([Sentence(part) for part in (words, words[:38], words[-38:])])
    np.testing.assert_array_equal([tags[:19], tags[-19:]], [start[:19], end[-19:]])


@pytest.mark.parametrize("ending", [["zoo", "."], ["z", "?"], ["zoo."], ["北", "。"]])
def test_the_windows_of_a_long_text_hold_whole_sentences(tagger, ending):
    words = [word for size in (2, 1, 3, 1, 2) * 6 for word in ("T", *"abc"[:size], *ending)]
    windows, encode = tagger.tokenizer.encode([Sentence(words)], max_length=40).windows, tagger.tokenizer.backend.encode
    first, last = (encode(text, add_special_tokens=False).ids[-1] for text in ("T", ending[-1]))
    rows = np.split(windows.ids, np.cumsum(windows.lengths)[:-1])
    assert (len(rows) > 5, {(row[1], row[-2]) for row in rows}) == (True, {(first, last)})


def test_sentences_that_fit_a_window_together_are_not_cut(tagger):
    text = Sentence(["He", "left", ".", "She", "came", "."])
    assert tagger.tokenizer.encode([text], max_length=40).windows.lengths.tolist() == [17]


def test_stored_subwords_never_reach_a_tagger(tagger):
    segmented = Sentence(["ab", "c"], subwords=(("z",), ("y",)))
    assert tagger.tag(Corpus([segmented]))[0] == tagger.tag(Corpus([Sentence(segmented.tokens)]))[0]


def test_the_command_writes_characters_and_confidences(cli, tiny_tagger, tmp_path):
    (tmp_path / "a.txt").write_text("Zoë  didn't fly to São Paulo. Mara Quill did.\n")
    command = "tag", f"--model={tiny_tagger}", f"--input={tmp_path}/a.txt", "--json"
    status, out, err = cli(*command, f"--output={tmp_path}/a.jsonl")
    rows = [json.loads(line) for line in (tmp_path / "a.jsonl").read_text().splitlines()]
    spans = [(row, span) for row in rows for span in row["spans"]]
    assert (status, err, json.loads(out)["num_sentences"]) == (0, "", 2)
    assert sum(json.loads(out)["entities"].values()) == len(spans) > 0
    for row, span in spans:
        assert row["text"][span["char_start"] : span["char_end"]] == span["text"]
        assert span["text"].replace(" ", "") == "".join(row["tokens"][span["start"] : span["end"]])
        assert 0 < span["score"] <= 1
    assert "scores" in cli(*command, f"--output={tmp_path}/a.conll.gz")[1]
    assert jaxshift.evaluate(target=tmp_path / "a.jsonl", predictions=tmp_path / "a.conll.gz").f1 == 1
    assert "cannot hold entities" in cli(*command, f"--output={tmp_path}/b.txt")[2]
    assert "already exists" in cli(*command, f"--output={tmp_path}/a.jsonl")[2]


def test_a_fault_late_in_the_input_leaves_no_output(tagger, tmp_path):
    (tmp_path / "a.jsonl").write_text('{"tokens": ["a", "b", "c", "d", "e", "f", "g", "h"]}\n' * 3000 + "{\n")
    with pytest.raises(InputError, match=r"a.jsonl:3001"):
        jaxshift.tag(tagger, tmp_path / "a.jsonl", tmp_path / "b.jsonl")
    assert os.listdir(tmp_path) == ["a.jsonl"]


class Instant(jaxshift.Tagger):
    """Leaves only the cost of reading and writing."""

    name, tags = "instant", ("O", "B-PER")

    def predict(self, sentences):
        return [(np.arange(len(s.tokens)) % 2, np.ones(len(s.tokens))) for s in sentences]


@pytest.mark.parametrize("piped", [False, True])
def test_memory_does_not_grow_with_the_input(tmp_path, monkeypatch, piped):
    monkeypatch.setattr("jaxshift.corpus.text_file._PIPED_IN_MEMORY", 1000)
    monkeypatch.setattr("jaxshift.corpus.text_file._HEAD_LINES", 100)
    monkeypatch.setattr(Instant, "_words_at_once", 100)
    peaks = []
    for size in (1500, 6000):
        path, text = (
            tmp_path / f"{size}.jsonl",
            (json.dumps({"tokens": ["a", "b"], "meta": {"x": "y" * 500}}) + "\n") * size,
        )
        if piped:
            os.mkfifo(path)
            threading.Thread(target=path.write_bytes, args=(text.encode(),), daemon=True).start()
        else:
            path.write_text(text)
        tracemalloc.start()
        assert jaxshift.tag(Instant(), path, tmp_path / f"{size}.conll").entities == {"PER": size}
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.5 * peaks[0]


def test_scoring_a_model_equals_scoring_its_output(tagger):
    gold = jaxshift.read("demo:news")[:30]
    for strict in (False, True):
        direct = jaxshift.evaluate(tagger, gold, strict=strict)
        stored = jaxshift.evaluate(target=gold, predictions=jaxshift.tag(tagger, gold), strict=strict)
        assert (direct.by_type, direct.types_only_in_target) == (stored.by_type, stored.types_only_in_target)
    assert 0 < direct.num_predicted < jaxshift.evaluate(tagger, gold).num_predicted


def test_a_type_that_the_model_lacks_is_refused(tagger):
    with pytest.raises(InputError, match=r"names ORG, which \S+ lacks; it knows PER, LOC"):
        jaxshift.evaluate(tagger, "demo:news", types=["PER", "ORG"])
    with pytest.raises(InputError, match=r"share no type.*--label_map"):
        jaxshift.evaluate(tagger, Corpus.from_tags([["a"]], [["B-gene"]]))
    with pytest.raises(InputError, match="has no labels"):
        jaxshift.evaluate(tagger, Corpus.from_texts(["Hello there."]))


def test_a_saved_tagger_is_the_same_and_overwrites_nothing(tagger, tmp_path):
    tagger.save(tmp_path)
    again, corpus = jaxshift.load_tagger(tmp_path, max_length=40, dtype="float32"), jaxshift.read("demo:news")[:10]
    assert (again.tags, again.tag(corpus)) == (tagger.tags, tagger.tag(corpus))
    with pytest.raises(InputError, match="already exists"):
        tagger.save(tmp_path)


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"model_type": "electra"}, r"electra.*--predictions"),
        ({"architectures": ["BertForSequenceClassification"]}, r"not a tagger.*jaxshift train"),
        ({"id2label": {str(n): f"LABEL_{n}" for n in range(5)}}, "tags have no names"),
        ({"id2label": {"0": "O", "1": "B-PER"}}, "does not name the head's 5 tags"),
    ],
)
def test_what_is_no_usable_tagger_says_what_to_do(tiny_tagger, tmp_path, config, message):
    tiny_models.edit_json(shutil.copytree(tiny_tagger, tmp_path / "m") / "config.json", **config)
    with pytest.raises(InputError, match=message):
        jaxshift.load_tagger(tmp_path / "m")


def test_broken_weights_give_no_entities_but_a_message(tiny_tagger, tmp_path):
    tiny_models.edit_weights(shutil.copytree(tiny_tagger, tmp_path / "m"), lambda w: w["classifier.bias"].fill(np.nan))
    with pytest.raises(InputError, match="gives NaN"):
        jaxshift.tag(tmp_path / "m", "demo:news")
