"""How large the parts of a file may be. Each limit lies far above real files; docs/corpora.md lists them."""

LINE_CHARACTERS = 20_000_000
# For files that have to be read whole: a JSON array, or a brat document.
WHOLE_CHARACTERS = 2_000_000_000
NESTING = 100
COLUMNS = 20_000
# Corpora pack to between a third and a thirtieth. Below the floor any ratio is harmless.
PACKING_RATIO = 200
UNPACKED_FLOOR = 100_000_000


def unpacks_too_far(packed: int, unpacked: int) -> bool:
    return unpacked > max(UNPACKED_FLOOR, PACKING_RATIO * packed)


TOO_PACKED = (
    f"unpacks to over {PACKING_RATIO} times its size, which no corpus does. If it is one, unpack it and give that."
)
TOO_WIDE = f"has over {COLUMNS:,} columns, more than a spreadsheet holds. If it is prose, pass --format=text."
TOO_DEEP = f"is nested more than {NESTING} levels deep, which no corpus is. Check that it is the right file."
