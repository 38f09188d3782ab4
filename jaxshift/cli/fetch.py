"""Download public corpora, and models for a machine that will be offline. With no flags, list the catalog.

jaxshift fetch --corpora=wikigold,wnut17 --models=google-bert/bert-base-cased
"""

from typing import Any

from absl import flags

from jaxshift import api
from jaxshift.cli import output_flags


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_list("corpora", [], "Names from the catalog, or all for those that are openly licensed.", values)
    flags.DEFINE_list("models", [], "Hugging Face names, to be kept in its cache.", values)
    meaning = "Where corpora go; by default JAXSHIFT_DATA or the user's data folder. Models are copied below it too."
    flags.DEFINE_string("data_dir", None, meaning, values)
    flags.DEFINE_string("mirror", None, "A web address that serves the corpora's repositories as GitHub does.", values)
    flags.DEFINE_bool("overwrite", False, "Replace files that differ from the publisher's.", values)
    flags.DEFINE_bool("json", False, "Print one JSON object instead of text.", values)


def run(values: flags.FlagValues) -> int:
    keywords: dict[str, Any] = {
        name: values[name].value for name in ("corpora", "models", "data_dir", "mirror", "overwrite")
    }
    output_flags.print_result(api.fetch(**keywords), values)
    return 0
