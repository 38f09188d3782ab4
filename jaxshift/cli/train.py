"""Fine-tune a tagger, on one device or many hosts. The same command again resumes it.

jaxshift train --source=train.conll --dev=dev.conll --workdir=run
"""

import logging
from typing import Any

from absl import flags

from jaxshift import api
from jaxshift.cli import flag_types, host_flags, output_flags, reading_flags
from jaxshift.models import DEFAULT_MODEL
from jaxshift.training.options import TrainOptions

_NUMBERS = {
    "epochs": "Passes over the source.",
    "batch_size": "Sentences in a step, over all devices and microbatches.",
    "learning_rate": "AdamW's highest rate, from which it falls in a line to 0.",
    "warmup": "The share of the steps over which the rate first rises from 0.",
    "weight_decay": "AdamW's weight decay.",
    "max_gradient_norm": "Longer gradients are scaled down to this.",
    "dropout": "The dropout rate.",
    "evaluate_every": "Steps between dev scores; by default an epoch.",
    "patience": "How many dev scores in a row may fail to improve.",
    "num_microbatches": "Gradient accumulation: split each batch into this many passes, to save memory.",
    "checkpoint_every": "Steps between checkpoints; by default five minutes.",
    "seed": "Fixes every random choice.",
}


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string("source", None, f"The labelled text: {reading_flags.CORPUS_HELP}", values, required=True)
    flags.DEFINE_string(
        "workdir", None, "Gets checkpoints, metrics.jsonl, and the tagger in model/.", values, required=True
    )
    flags.DEFINE_string("model", DEFAULT_MODEL, "The encoder or tagger to start from: a name or a folder.", values)
    flags.DEFINE_string("dev", None, "Labelled text on which to choose the best weights and stop early.", values)
    flags.DEFINE_list("types", [], "The entity types to learn; by default all of the source's.", values)
    flag_types.define_label_map(values)
    for name, meaning in _NUMBERS.items():
        default = getattr(TrainOptions, name)
        define = flags.DEFINE_float if isinstance(default, float) else flags.DEFINE_integer
        define(name, default, meaning, flag_values=values)
    flag_types.define_running(values, "200")
    flags.DEFINE_bool("overwrite", False, "Delete the run in the workdir, and start afresh.", values)
    host_flags.define(values)
    output_flags.define_printing(values)
    output_flags.define_cache(values)
    reading_flags.define(values)


def run(values: flags.FlagValues) -> int:
    given: dict[str, Any] = {name: values[name].value for name in (*_NUMBERS, "types", "max_length", "dtype")}
    options = TrainOptions(**given, label_map=flag_types.pairs_of("label_map", values.label_map))
    if values.dev is None:
        flag_types.warn_unused(values, ("evaluate_every", "patience"), "without --dev")
    host_flags.join(values)
    from jaxshift.training import hosts

    # Orbax logs a traceback for each failure that it also raises, and we explain.
    logging.getLogger("absl").setLevel(logging.CRITICAL)
    source, dev = hosts.together(
        lambda: (reading_flags.read(values.source, values), reading_flags.read_if_given(values.dev, values))
    )
    output_flags.keep_compiled_programs(values)
    tagger = api.train(
        source, model=values.model, workdir=values.workdir, dev=dev, overwrite=values.overwrite, **vars(options)
    )
    if hosts.is_first() and tagger.training:
        output_flags.print_result(tagger.training, values)
    return 0
