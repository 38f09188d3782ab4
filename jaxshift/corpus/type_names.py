"""Unifies the names of entity types between two corpora, or a corpus and a model."""

from collections.abc import Iterable, Mapping, Sequence

from jaxshift.errors import InputError, suggest

# The single letters are CEREC's, whose type O is an organisation and not the outside tag.
_ALIASES = {
    "PER": ("per", "person", "p"),
    "LOC": ("loc", "location", "place", "geo-loc", "l"),
    "ORG": ("org", "organisation", "organization", "corporation", "o"),
    "MISC": ("misc",),
}
_USUAL = {alias: name for name, aliases in _ALIASES.items() for alias in aliases}
# What CoNLL's rules make of OntoNotes' types. They mark no dates and no numbers.
_COARSER = (
    dict.fromkeys(["GPE", "FAC"], "LOC")
    | dict.fromkeys(["NORP", "LANGUAGE", "LAW", "WORK_OF_ART", "EVENT", "PRODUCT"], "MISC")
    | dict.fromkeys(["DATE", "TIME", "PERCENT", "MONEY", "QUANTITY", "ORDINAL", "CARDINAL"], "O")
)
_ONLY_ONTONOTES = frozenset({"gpe", "fac", "norp"})


def _fold(name: str) -> str:
    return _USUAL.get(name.casefold(), name).casefold()


def unify_type_names(names: Iterable[str], label_map: Mapping[str, str] | None = None) -> dict[str, str | None]:
    """Returns the unified name of each type, or None for a type that `label_map` sends to `O`.

    Letter case is ignored; a type with no usual name keeps its first spelling. A key of `label_map` matches a type
    as it is written or by its unified name, in that order.
    """
    wanted = {key.casefold(): value for key, value in (label_map or {}).items()}
    for key, value in wanted.items():
        if not key or not value:
            raise InputError(f"--label_map has the incomplete pair {key}={value}. Write OLD=NEW or OLD=O.")
    spellings = {name.casefold(): name for name in _ALIASES}
    unified: dict[str, str | None] = {}
    for name in names:
        renamed = wanted.get(name.casefold(), wanted.get(_fold(name)))
        if renamed in ("O", "o"):
            unified[name] = None
        else:
            unified[name] = spellings.setdefault(_fold(renamed or name), renamed or name)
    return unified


def onto_types(
    names: Iterable[str], types: Sequence[str], label_map: Mapping[str, str] | None
) -> dict[str, str | None]:
    """Returns for each name the one of `types` that means the same, if any. `label_map` applies to the names alone."""
    alike = {_fold(name): name for name in reversed(types)}
    return {
        name: None if new is None else name if name in types and _fold(new) == _fold(name) else alike.get(_fold(new))
        for name, new in unify_type_names(names, label_map).items()
    }


def with_implied(
    label_map: Mapping[str, str] | None, *sides: Iterable[str], types: Iterable[str] | None = None
) -> Mapping[str, str] | None:
    """Returns `label_map`, and where one side has OntoNotes' types and another has CoNLL's, the map between those.

    A type stays as it is if the other side has it too, or if `label_map` or `types` names it.
    """
    folded = [set(map(_fold, side)) for side in sides]
    fine = [side for side in folded if side & _ONLY_ONTONOTES]
    coarse = [side for side in folded if side & {"per", "loc", "org"} and not side & _ONLY_ONTONOTES]
    if not fine or not coarse:
        return label_map
    present, wanted = set().union(*fine), set().union(*coarse)
    given = dict(label_map or {})
    named = set(map(_fold, [*given, *given.values(), *(types or ())]))
    implied = {
        old: new if new == "O" or _fold(new) in wanted else "O"
        for old, new in _COARSER.items()
        if _fold(old) in present - wanted - named
    }
    # A map of LOC or MISC holds for what joins them too.
    onward = {_fold(old): new for old, new in given.items()}
    return {old: new if new == "O" else onward.get(_fold(new), new) for old, new in implied.items()} | given


def unused_keys(names: Iterable[str], label_map: Mapping[str, str] | None) -> list[str]:
    """Returns the keys of `label_map` that match no type, which are probably typing errors."""
    known = {form for name in names for form in (name.casefold(), _fold(name))}
    return [key for key in label_map or {} if key.casefold() not in known]


def chosen_types(unified: Mapping[str, str | None], types: Iterable[str] | None, *, lacking: str) -> set[str]:
    """Returns the unified names that `--types` asks for, as written or by their usual names; by default all.

    Args:
        unified: What `unify_type_names` gave.
        types: The user's choice.
        lacking: Completes "which ..." in the message about a name that is not there.
    """
    known = {_fold(old): new for old, new in unified.items() if new} | {
        _fold(new): new for new in unified.values() if new
    }
    for name in types or ():
        if _fold(name) not in known:
            offered = dict.fromkeys(known.values())
            raise InputError(
                f"--types names {name}, which {lacking}. {suggest(name, offered) if offered else 'Leave it out.'}"
            )
    return set(known.values()) if types is None else {known[_fold(name)] for name in types}


def unused_key_warnings(names: Iterable[str], label_map: Mapping[str, str] | None) -> list[str]:
    return [f"--label_map names {key}, which is no type here." for key in unused_keys(names, label_map)]
