"""Compare two small bundled corpora, news and social media posts. Both are invented and model-labelled.

jaxshift demo --report_dir=report
"""

import dataclasses
from typing import Any

from absl import flags

from jaxshift import api
from jaxshift.cli import output_flags
from jaxshift.errors import ModelUnavailableError
from jaxshift.models import DEFAULT_ENCODER

_CORPORA = "demo:news", "demo:posts"


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_integer("seed", 0, "Fixes every random choice.", flag_values=values)
    output_flags.define(values)


def run(values: flags.FlagValues) -> int:
    output_flags.check_report_dir(values)
    output_flags.keep_compiled_programs(values)
    keywords: dict[str, Any] = {name: values[name].value for name in ("seed", "redact", "cache", "cache_dir")}
    try:
        result = api.compare(*_CORPORA, **keywords)
    except ModelUnavailableError:
        result = api.compare(*_CORPORA, tests=("words", "labels"), **keywords)
        reason = f"it needs {DEFAULT_ENCODER} (90 MB), which could not be downloaded. Run again with a network."
        asked = dataclasses.replace(result.options, tests=(*result.options.tests, "embeddings"))
        result = dataclasses.replace(result, options=asked, skipped=result.skipped | {"embeddings": reason})
    output_flags.show(result, values)
    return 0
