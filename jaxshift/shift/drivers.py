"""Explains a shift: the words, types, casing and sentences in which two corpora differ most."""

import collections
from collections.abc import Iterable, Mapping

import numpy as np
import scipy.special

from jaxshift.shift.comparison import Drivers, Quotes, Rate, Variant
from jaxshift.shift.deduplication import Deduplicated
from jaxshift.shift.features import CorpusFeatures, CountMatrix, aligned

_NUM_WORDS = 12
_NUM_EXAMPLES = 5
_CURVE_WORDS = 120
_MAP_POINTS = 400
_QUOTE_CHARACTERS = 240
# A variant is reported if one side has it in this many sentences, in this share of them, and this many times as often.
_MIN_VARIANT_SENTENCES, _MIN_VARIANT_SHARE, _VARIANT_RATIO = 3, 0.01, 4


def _shortened(text: str) -> str:
    return text if len(text) <= _QUOTE_CHARACTERS else text[:_QUOTE_CHARACTERS] + "…"


def _first_distinct(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(map(_shortened, list(dict.fromkeys(texts))[:_NUM_EXAMPLES]))


def _top_rates(source: CountMatrix, target: CountMatrix, wanted: np.ndarray, limit: int | None) -> tuple[Rate, ...]:
    """Returns the `wanted` names that contribute most to the Jensen–Shannon divergence."""
    p, q = source.shares, target.shares
    parts = (scipy.special.rel_entr(p, (p + q) / 2) + scipy.special.rel_entr(q, (p + q) / 2)) / (2 * np.log(2))
    order = np.flatnonzero(wanted)[np.argsort(-parts[wanted], kind="stable")[:limit]]
    return tuple(Rate(_shortened(source.names[i]), float(p[i]), float(q[i]), float(parts[i])) for i in order)


def _sentence_map(
    sides: dict[str, CorpusFeatures],
) -> tuple[dict[str, tuple[tuple[float, float], ...]], dict[str, tuple[str, ...]]]:
    """Returns evenly spaced sentences of each sample on their two principal axes, and their texts."""
    shown = {role: slice(None, None, -(-len(side.sample) // _MAP_POINTS)) for role, side in sides.items()}
    vectors = {role: side.vectors[shown[role]].astype(np.float64) for role, side in sides.items()}
    # Each side weighs the same, or a small target would have no say in the axes.
    centre = np.mean([side.mean(axis=0) for side in vectors.values()], axis=0)
    covariance = np.sum([(side - centre).T @ (side - centre) / len(side) for side in vectors.values()], axis=0)
    axes = np.linalg.eigh(covariance)[1][:, ::-1][:, np.arange(2) % len(centre)]
    axes *= np.where((vectors["target"].mean(axis=0) - centre) @ axes < 0, -1, 1)
    points = {
        role: tuple((x, y) for x, y in ((side - centre) @ axes).round(4).tolist()) for role, side in vectors.items()
    }
    return points, {role: tuple(map(_shortened, side.sample_texts[shown[role]])) for role, side in sides.items()}


def _typography(source: CorpusFeatures, target: CorpusFeatures) -> tuple[Variant, ...]:
    found = []
    for name in source.variants | target.variants:
        counts = np.array([side.variants.get(name, 0) for side in (source, target)])
        shares = counts / [len(source), len(target)]
        is_common = counts[shares.argmax()] >= _MIN_VARIANT_SENTENCES and shares.max() >= _MIN_VARIANT_SHARE
        if is_common and shares.max() >= _VARIANT_RATIO * shares.min():
            found.append(Variant(name, *shares.tolist()))
    return tuple(sorted(found, key=lambda variant: -abs(variant.source - variant.target)))


def describe(
    source: CorpusFeatures,
    target: CorpusFeatures,
    deduplicated: Mapping[str, Deduplicated],
    words: tuple[CountMatrix, CountMatrix],
    types: tuple[CountMatrix, CountMatrix] | None,
    witness: np.ndarray | None,
) -> tuple[Drivers, Quotes]:
    """Returns the figures and, apart from them, the words and sentences behind them.

    Args:
        source: The source.
        target: The target.
        deduplicated: What the tests count of each, by its role.
        words: The aligned word counts of that.
        types: The whole sides' aligned counts of entity types, if both have entities.
        witness: How source-like each embedded target sentence is, if any were embedded.
    """
    p, q = words[0].shares, words[1].shares
    common = np.flatnonzero((p > 0) & (q > 0))
    curve = common[np.argsort(-(p + q)[common], kind="stable")[:_CURVE_WORDS]]
    curve = curve[np.argsort(-p[curve], kind="stable")]
    repeated = words[0].totals + words[1].totals >= 3

    in_source, in_target = (side.totals for side in aligned(source.folded.words, target.folded.words))
    seen = set(source.folded.tokens)
    shared = [tokens for tokens in target.folded.tokens if tokens in seen]
    longest_shared = sorted(dict.fromkeys(shared), key=len, reverse=True)[:_NUM_EXAMPLES]
    unseen = collections.Counter({name: n for name, n in target.names.items() if types and name not in source.names})

    counted = {role: side.features for role, side in deduplicated.items()}
    points, point_texts = ({}, {}) if witness is None else _sentence_map(counted)
    ranked = [] if witness is None else [counted["target"].sample_texts[i] for i in np.argsort(-witness, kind="stable")]
    drivers = Drivers(
        source=source.style,
        target=target.style,
        unseen_words=float(in_target[in_source == 0].sum() / in_target.sum()),
        unseen_names=unseen.total() / target.names.total() if types else None,
        shared_sentences=len(shared),
        types=_top_rates(*types, np.ones(len(types[0].names), bool), None) if types else (),
        word_curve=tuple(zip(p[curve].tolist(), q[curve].tolist(), strict=True)),
        sentence_map=points,
        repeats={role: side.repeats for role, side in deduplicated.items()},
        typography=_typography(source, target),
    )
    quotes = Quotes(
        source_words=_top_rates(*words, repeated & (p > q), _NUM_WORDS),
        target_words=_top_rates(*words, repeated & (q > p), _NUM_WORDS),
        unseen_names=tuple(_shortened(name) for name, _ in unseen.most_common(_NUM_WORDS)),
        shared_sentences=_first_distinct(map(" ".join, longest_shared)),
        most_source_like=_first_distinct(ranked),
        least_source_like=_first_distinct(reversed(ranked)),
        word_curve=tuple(_shortened(words[0].names[index]) for index in curve),
        sentence_map=point_texts,
        most_repeated={role: _first_distinct(side.most_repeated) for role, side in deduplicated.items()},
    )
    return drivers, quotes
