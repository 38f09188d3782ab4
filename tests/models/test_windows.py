import itertools

from hypothesis import given, settings
from hypothesis import strategies as st

from jaxshift.models.packing import into_windows


def windows_of(lengths, max_length, starts=()):
    pieces = [[100 * word + piece for piece in range(length)] for word, length in enumerate(lengths)]
    return into_windows(pieces, max_length=max_length, opening=[-1], closing=[-2], sentence_starts=starts)


@settings(max_examples=300)
@given(
    st.lists(st.integers(1, 4) | st.integers(1, 60), min_size=1, max_size=80),
    st.integers(8, 40),
    st.sets(st.integers(0, 80)),
)
def test_each_word_is_answered_for_once_at_its_first_subword(lengths, max_length, starts):
    windows = windows_of(lengths, max_length, sorted(start for start in starts if start < len(lengths)))
    assert [window.ids[place] for window in windows for place in window.places] == [
        100 * n for n in range(len(lengths))
    ]
    for window in windows:
        assert (window.ids[0], window.ids[-1]) == (-1, -2)
        assert len(window.ids) <= max_length
        assert all(b - a == 1 or b == (a // 100 + 1) * 100 for a, b in itertools.pairwise(window.ids[1:-1]))
    if sum(lengths) + 2 <= max_length:
        assert [len(window.ids) for window in windows] == [sum(lengths) + 2]


@given(st.integers(41, 400))
def test_a_word_has_context_on_both_sides_unless_the_sentence_ends(num_words):
    windows = windows_of([1] * num_words, 42)
    assert all(window.places[0] > 10 for window in windows[1:])
    assert all(window.places[-1] <= 30 for window in windows[:-1])
    assert len(windows) <= num_words / 20
