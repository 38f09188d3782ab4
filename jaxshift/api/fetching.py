"""Getting public corpora and models."""

from collections.abc import Sequence

from jaxshift.corpus import catalog, fetching
from jaxshift.corpus.publishers import PUBLISHERS
from jaxshift.files import PathLike


def fetch(
    corpora: Sequence[str] = (),
    models: Sequence[str] = (),
    *,
    data_dir: PathLike | None = None,
    mirror: str | None = None,
    overwrite: bool = False,
) -> fetching.Fetched:
    """Downloads corpora and models, and returns their places and licences. Given neither, it lists the catalog.

    Args:
        corpora: Names from the catalog, or "all" for those that are openly licensed.
        models: Hugging Face names. They go into its cache, where they are found offline.
        data_dir: Where corpora go; by default `JAXSHIFT_DATA`, or else the user's data folder. If it is given, each
            model is copied to `data_dir/models/NAME` too, to be carried to another machine.
        mirror: A web address that serves the corpora's repositories as GitHub does: MIRROR/OWNER/NAME/COMMIT/PATH.
        overwrite: Whether a file that differs from the publisher's may be replaced.

    Raises:
        InputError: If a download fails; or for a corpus whose licence forbids this, with how to get it.
    """
    corpora, models = ([names] if isinstance(names, str) else [*filter(None, names)] for names in (corpora, models))
    root = catalog.data_folder(data_dir)
    if not corpora and not models:
        return fetching.Fetched(tuple(fetching.described(name, root) for name in PUBLISHERS), ())
    names = fetching.checked_names(corpora, root)
    found = tuple(fetching.fetch_corpus(name, root, mirror=mirror, overwrite=overwrite) for name in names)
    if not models:
        return fetching.Fetched(found, ())
    from jaxshift.models.fetching import fetch_model

    copies = root if data_dir else None
    return fetching.Fetched(found, tuple(fetch_model(name, copies, overwrite=overwrite) for name in models))
