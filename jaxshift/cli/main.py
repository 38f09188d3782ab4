"""Picks the command, parses its flags, and turns errors into one message and an exit status."""

import errno
import gc
import io
import logging
import os
import shlex
import sys
from collections.abc import Sequence

from absl import flags

from jaxshift.cli import streams
from jaxshift.errors import InputError, redacting, suggest
from jaxshift.report.wording import command_line, visible
from jaxshift.version import __version__

# Each is the name of a function in commands.py.
COMMANDS = {
    "compare": "Find whether two corpora differ, by how much, and in what.",
    "matrix": "Compare every pair of several corpora.",
    "estimate": "Estimate a tagger's F1 on text that has no labels.",
    "audit": "Measure a true F1 by labelling about 100 sentences, in Label Studio or doccano.",
    "rank": "Find which of several corpora to train on.",
    "monitor": "Test each new batch of text against a reference, from cron.",
    "adapt": "Get a better tagger for new text, with or without labels.",
    "train": "Fine-tune a tagger, by itself or with a chosen adaptation method.",
    "retokenize": "Re-segment a corpus's entity words with X-Piece, for use in any trainer.",
    "evaluate": "Score a tagger, or any tool's predictions, by exact span and type.",
    "tag": "Find the entities in a file.",
    "inspect": "Show how a corpus is read: its format, size and entity types.",
    "convert": "Write a corpus in another format, and say what that format could not hold.",
    "fetch": "Download public corpora, and models for a machine that will be offline.",
    "demo": "Compare, train, estimate, adapt and check, on small bundled corpora.",
}
_HELP_FLAGS = frozenset({"-h", "--help", "--helpshort", "--helpfull"})
_INTERRUPTED, _PIPE_CLOSED = 130, 141


class _Warnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(f"{record.levelname.lower()}: {visible(record.getMessage())}", file=sys.stderr)


def _overview() -> str:
    listing = "\n".join(f"  {name:<12}{summary}" for name, summary in COMMANDS.items())
    return (
        "jaxshift measures the shift between named-entity corpora, and trains taggers for them.\n\n"
        f"Usage: jaxshift COMMAND --flag=value ...\n\n{listing}\n\n"
        "`jaxshift COMMAND --help` lists a command's flags; --flagfile=FILE reads them from a file."
    )


def _dispatch(arguments: Sequence[str]) -> int:
    if len(arguments) > 1 and arguments[0] == "help":
        arguments = [arguments[1], "--help"]
    if not arguments or arguments[0] in (*_HELP_FLAGS, "help"):
        print(_overview())
        return 0
    name, *rest = arguments
    if name == "--version":
        print(f"jaxshift {__version__}")
        return 0
    if name not in COMMANDS:
        raise InputError(f"{name!r} is not a command, and the command comes first. {suggest(name, COMMANDS)}")
    # Not at the top, so that the overview comes at once.
    from jaxshift.api import output_paths
    from jaxshift.cli import commands, inputs, outputs

    command: commands.Command = getattr(commands, name)
    if _HELP_FLAGS & set(rest):
        print(COMMANDS[name], command.help(), sep="\n\n")
        return 0
    # A private set of flags lets commands share names, and leaves absl's global one to the user.
    values = flags.FlagValues()
    command.define_flags(values)
    try:
        extra = values([name, *rest])[1:]
        if extra:
            raise flags.Error(f"unexpected argument {extra[0]!r}; write inputs as --flag=value, and quote globs")
    except (flags.Error, UnicodeDecodeError) as error:
        cause = " ".join(str(error).split()).replace("must have a value other than None", "is required")
        raise InputError(f"{cause.rstrip('.')}. `jaxshift {name} --help` lists the flags.") from error
    inputs.join_repeated(values, rest)
    token = redacting.set("redact" in values and values.redact)
    line_token = command_line.set(shlex.join(["jaxshift", *arguments]))
    try:
        outputs.check_report_dir(values)
        with output_paths.declared_for(name, values.flag_values_dict()):
            return command.run(values) or 0
    finally:
        redacting.reset(token)
        command_line.reset(line_token)


def main(arguments: Sequence[str]) -> int:
    """Runs a command line, given without the program's name, and returns its exit status."""
    logger, handler = logging.getLogger("jaxshift"), _Warnings()
    logger.addHandler(handler)
    propagated, logger.propagate = logger.propagate, False
    try:
        return _dispatch(arguments)
    except InputError as error:
        logger.error("%s", error)
    except OSError as error:
        from jaxshift.files import storage_error  # Its imports would double the overview's time.

        logger.error("%s", storage_error(error))
    except MemoryError:
        logger.error("Out of memory. Use a part of the corpora, a smaller model, or fewer sentences or resamples.")
    except KeyboardInterrupt:
        return _INTERRUPTED
    finally:
        logger.removeHandler(handler)
        logger.propagate = propagated
    return 1


def run() -> None:
    """The `jaxshift` executable."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    stdout = streams.make_forgiving()
    # Corpora are millions of objects without cycles, which the collector would otherwise walk again and again.
    gc.set_threshold(50_000)
    # Without PyTorch, transformers announces on import that it has no models, which we do not use.
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    if not sys.stderr.isatty():
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    try:
        status = main(sys.argv[1:])
    finally:
        stdout.flush()
    if isinstance(stdout.error, BrokenPipeError):
        status = status or _PIPE_CLOSED
    elif stdout.error:
        cause = "it is closed" if stdout.error.errno == errno.EBADF else stdout.error.strerror
        print(f"error: The result could not be printed to stdout ({cause}). Send it elsewhere.", file=sys.stderr)
        status = status or 1
    sys.exit(status)
