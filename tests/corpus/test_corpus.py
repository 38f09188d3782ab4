import pytest
from hypothesis import given
from hypothesis import strategies as st

import jaxshift
from jaxshift import Corpus, InputError, Sentence, Span


def numbered(documents):
    return Corpus([Sentence((str(index),), document=document) for index, document in enumerate(documents)])


def numbers(corpus):
    return [int(sentence.tokens[0]) for sentence in corpus]


def test_dedup_drops_a_repeat_only_if_its_entities_repeat_too():
    corpus = Corpus.from_tags([["Oslo"]] * 3, [["B-LOC"], ["I-LOC"], ["B-ORG"]]).dedup()
    assert corpus.entities == {"LOC": 1, "ORG": 1}
    assert corpus.notes == ("Dropped 1 repeated sentence.",)


@given(st.integers(0, 40), st.integers(0, 99))
def test_a_sample_keeps_the_order_and_follows_the_seed(size, seed):
    corpus = numbered([None] * 30)
    sample = numbers(corpus.sample(size, seed=seed))
    assert sample == sorted(set(sample)) == numbers(corpus.sample(size, seed=seed))
    assert len(sample) == min(size, 30)


def test_seeds_give_different_samples_and_splits():
    corpus = numbered([None] * 30)
    assert corpus.sample(10, seed=0) != corpus.sample(10, seed=1)
    assert corpus.split(seed=0) != corpus.split(seed=1)
    assert list(map(len, corpus.split(0.8))) == [24, 6]


@given(st.lists(st.sampled_from(["a", "b", "c", None]), max_size=30), st.floats(0.01, 0.99), st.integers(0, 99))
def test_a_split_loses_nothing_and_parts_no_document(documents, fraction, seed):
    first, second = numbered(["x", "y", *documents]).split(fraction, seed=seed)
    assert sorted(numbers(first) + numbers(second)) == list(range(len(documents) + 2))
    assert min(len(first), len(second)) > 0
    assert {sentence.document for sentence in first} & {sentence.document for sentence in second} <= {None}


def test_documents_gather_interleaved_sentences():
    corpus = numbered(["a", "b", "a"])
    assert [numbers(document) for document in corpus.documents()] == [[0, 2], [1]]
    assert corpus.num_documents == 2


def test_unlabelled_differs_from_having_no_entities():
    assert Corpus.from_texts(["Hello."]).entities is None
    assert Corpus.from_tags([["Hello"]], [["O"]]).entities == {}


def test_each_text_is_a_document_and_blank_ones_are_counted():
    corpus = Corpus.from_texts(["It rains. We stay.", " ", "Fine."])
    assert [sentence.document for sentence in corpus] == ["0", "0", "2"]
    assert corpus.notes == ("Left out 1 blank text.",)


def test_lists_bare_types_and_missing_document_ids_are_taken_as_meant():
    corpus = Corpus.from_tags([["a", "b", "c"]], [["person", "place", "e-mail"]], documents=[None])
    assert corpus[0] == Sentence(["a", "b", "c"], [Span(2, 3, "e-mail"), Span(0, 1, "person"), Span(1, 2, "place")])


def test_unify_types_renames_and_drops():
    corpus = Corpus.from_tags([["a", "b"]], [["B-person", "B-movie"]]).unify_types({"movie": "O"})
    assert corpus[0].spans == (Span(0, 1, "PER"),)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Corpus.from_texts(["a", float("nan")]), r"texts\[1\] is nan"),
        (lambda: Corpus.from_tags([["a"]], []), "tokens has 1 rows but tags has 0"),
        (lambda: Corpus.from_tags([["a", "b"]], [["O"]]), "2 tokens but 1 tags"),
        (lambda: Corpus.from_tags([["a"]], [[0]]), r"tags\[0\]"),
        (lambda: Corpus.from_tags(["a b"], [["O", "O"]]), r"tokens\[0\]"),
        (lambda: Corpus.from_tags([["a"]], [["0"]]), "not ids"),
        (lambda: Corpus.from_texts(["cut \ud83d"]), "surrogate"),
        (lambda: Corpus.from_texts(["a"], language="german"), "language code"),
        (lambda: Sentence("a b"), "list of tokens"),
        (lambda: Corpus(["a b"]), "from_texts"),
        (lambda: numbered(["a", "a"]).split(), "one document"),
        (lambda: numbered(["a", "b"]).split(80), "between 0 and 1"),
    ],
)
def test_bad_arguments_are_named(build, message):
    with pytest.raises(InputError, match=message):
        build()


def test_a_list_of_corpora_is_joined_and_their_documents_stay_apart():
    news, posts = jaxshift.read("demo:news"), jaxshift.read("demo:posts")
    joined = jaxshift.read([news, posts])
    assert [(one.tokens, one.spans) for one in joined] == [(one.tokens, one.spans) for one in (*news, *posts)]
    assert (joined.name, joined.num_documents) == ("demo:news+demo:posts", news.num_documents + posts.num_documents)
    assert joined == news + posts
    assert "labelled and unlabelled" in (news + Corpus.from_texts(["Hello."])).notes[-1]
    for mixed in ([news, "Hello."], ["Hello.", news], [news[0], "Hello."]):
        with pytest.raises(jaxshift.InputError, match=r"row \d is a (Corpus|Sentence)"):
            jaxshift.read(mixed)
