"""Downloads all that jaxshift can need of a model, for a machine that will be offline.

`snapshot_download` will not do. It needs the hub's listing API, which a plain mirror lacks; it does not record absent
files in the cache; and its `local_dir` cannot be in a bucket.
"""

import re
from collections.abc import Iterator

import tenacity
from etils import epath

from jaxshift.corpus.fetching import FetchedModel
from jaxshift.errors import InputError, ModelUnavailableError
from jaxshift.files import write_whole
from jaxshift.models.hub import SETTINGS_FILES, VOCABULARIES, ModelFiles
from jaxshift.models.training_record import SENTENCES

# Asking for a file that a model lacks records that in the cache too, so that nothing asks again.
_SMALL_FILES = (
    *("tokenizer.json", "tokenizer_config.json", "special_tokens_map.json", "added_tokens.json", "vocab.txt"),
    *("vocab.json", "merges.txt", "sentencepiece.bpe.model", "spiece.model", "spm.model", "modules.json"),
    *("sentence_bert_config.json", "config_sentence_transformers.json", "training.json", "vocabulary.json"),
    *("README.md", SENTENCES),
)
_LICENCE = re.compile(r"^license:[ \t]*(\S+)", re.MULTILINE)
_LASTING = re.compile("no such model|is gated")
_ATTEMPTS = 3
_FIRST_WAIT_SECONDS = 0.5


def _download(model: str, *, is_copied: bool) -> tuple[ModelFiles, dict[str, epath.Path]]:
    files = ModelFiles(model)
    if files.is_folder:
        raise InputError(f"{model}: is a folder, and needs no fetching. Give a Hugging Face name such as owner/model.")
    needed = files.weight_files()
    if not needed:
        files.raise_if_unreachable()
        raise InputError(f"{model}: has neither model.safetensors nor pytorch_model.bin. Choose another model.")
    optional = list(_SMALL_FILES)
    for module in files.read_json("modules.json", kind=list):
        folder = module.get("path")
        if folder:
            optional += [f"{folder}/config.json", *files.weight_files(f"{folder}/")]
    outside = [name for name in (*needed, *optional) if name.startswith("/") or ".." in name.split("/")]
    if outside:
        raise InputError(f"{model}: names the file {outside[0]}, which lies outside it. Choose another model.")
    paths = {name: files.require(name) for name in optional if files.find(name)}
    # Out of the hub's reach, a file that was never downloaded looks like one that the model lacks.
    if not paths.keys() & {"tokenizer.json", *VOCABULARIES, "vocabulary.json"}:
        files.raise_if_unreachable()
    # A copy without these would pass for a whole model ever after.
    for name in SETTINGS_FILES:
        files.read_settings(name, kind=list if name == "modules.json" else dict, may_assume=not is_copied)
    # config.json comes last, so that half a folder never loads.
    return files, paths | {name: files.require(name) for name in (*needed, "config.json")}


def _chunks(path: epath.Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        while chunk := file.read(1 << 22):
            yield chunk


def _is_copy(copy: epath.Path, original: epath.Path) -> bool:
    is_as_long = copy.exists() and copy.stat().length == original.stat().length
    return is_as_long and all(one == other for one, other in zip(_chunks(copy), _chunks(original), strict=False))


def fetch_model(model: str, root: epath.Path | None, *, overwrite: bool) -> FetchedModel:
    """Fills Hugging Face's cache, and with a `root`, copies the model to a plain folder below it."""
    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception(
            lambda error: isinstance(error, ModelUnavailableError) and not _LASTING.search(str(error))
        ),
        stop=tenacity.stop_after_attempt(_ATTEMPTS),
        wait=tenacity.wait_exponential(_FIRST_WAIT_SECONDS),
        reraise=True,
    )
    files, paths = retrying(_download, model, is_copied=root is not None)
    folder = paths["config.json"].parent
    if root is not None:
        folder = root / "models" / model
        stale = [name for name, path in paths.items() if not _is_copy(folder / name, path)]
        changed = [folder / name for name in stale if (folder / name).exists()]
        if changed and not overwrite:
            fix = "Move it away, or pass --overwrite to replace it."
            raise InputError(f"{changed[0]}: differs from the hub's file. {fix}")
        for name in stale:
            write_whole(folder / name, _chunks(paths[name]), overwrite=True)
    card = paths["README.md"].read_bytes().decode(errors="replace") if "README.md" in paths else ""
    [licence, *_] = _LICENCE.findall(card) or ["not stated in its model card"]
    return FetchedModel(model, str(folder), files.revision, licence)
