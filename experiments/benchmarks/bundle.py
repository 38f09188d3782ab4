"""Packs the GPU benchmarks into one file, for a host that has JAX but no network. `make gpu-bundle` runs this.

It holds our wheel, the wheels that such a host may lack, this repository's programs and tests, the public corpora, and
MiniLM rounded to int8. Some of the corpora may not be redistributed, so do not publish it.
"""

import io
import pathlib
import shutil
import subprocess
import sys
import tempfile
import zipapp
from collections.abc import Iterable

import numpy as np
import safetensors.numpy
from absl import flags
from packaging.requirements import Requirement

from experiments.benchmarks import bundle_main
from experiments.benchmarks.setting import folder_of
from jaxshift.corpus import catalog
from jaxshift.corpus.fetching import pinned_files
from jaxshift.corpus.formats.token_rows import TAG_FILES
from jaxshift.errors import InputError
from jaxshift.models import DEFAULT_ENCODER
from jaxshift.models.hub import ModelFiles
from launch import binary

_ROOT = pathlib.Path(__file__).parents[2]
_MOST_BYTES = 60 * 10**6
# Too large to carry, and installed with JAX, Orbax or transformers.
_ON_THE_HOST = frozenset(
    "jax jaxlib ml-dtypes numpy scipy tensorstore uvloop huggingface-hub safetensors tokenizers transformers".split()
)
_SOURCES = "experiments", "launch", "tests", "pyproject.toml", "constraints.txt"
_NEEDED_CORPORA = "conll2003", "wnut17", "twitter"
# The jobs read these too, though `fetch` may not download them.
_UNFETCHED_CORPORA = "conll2003", "scierc", "twitter", "webpage"
_ENCODER_FILES = (
    *("config.json", "modules.json", "sentence_bert_config.json", "config_sentence_transformers.json"),
    *("1_Pooling/config.json", "tokenizer.json", "tokenizer_config.json", "special_tokens_map.json", "vocab.txt"),
)
# pip matches these exactly. The newest is Ubuntu 20.04's.
_GLIBC_MINORS = 5, 12, 17, 24, 27, 28, 31


def _pip(*arguments: str | pathlib.Path) -> None:
    if subprocess.call([sys.executable, "-m", "pip", "--quiet", *arguments]):
        raise InputError(f"`pip {arguments[0]}` failed; its error is above. Packing the bundle needs a package index.")


def _applying(requirements: Iterable[Requirement], markers: dict[str, str]) -> dict[str, Requirement]:
    return {bundle_main.key(own.name): own for own in requirements if not own.marker or own.marker.evaluate(markers)}


def _add_wheels(folder: pathlib.Path, python: str, machine: str) -> None:
    """Builds our wheel, and fetches all that it needs, short of what the host has, at the versions that we test."""
    # pip would evaluate markers for this machine.
    markers = {"python_version": python, "python_full_version": f"{python}.0", "platform_machine": machine}
    markers |= {"sys_platform": "linux", "platform_system": "Linux", "extra": ""}
    lines = (_ROOT / "constraints.txt").read_text().splitlines()
    pinned = _applying((Requirement(line) for line in lines if line and not line.startswith("#")), markers)
    tags = [f"manylinux_2_{minor}" for minor in _GLIBC_MINORS] + ["manylinux2014"]
    target = [f"--python-version={python}", "--only-binary=:all:", *(f"--platform={tag}_{machine}" for tag in tags)]
    _pip("wheel", "--no-deps", f"--wheel-dir={folder}", _ROOT)
    # With which the bundle reads the requirements on the host.
    _pip("download", "--no-deps", f"--dest={folder}", *target, f"packaging{pinned['packaging'].specifier}")
    while True:
        wheels = bundle_main.wheels_in(folder)
        needs = _applying((Requirement(line) for own in wheels.values() for line in own.requires or ()), markers)
        lacking = [pinned.get(name, need) for name, need in needs.items() if name not in {*wheels, *_ON_THE_HOST}]
        if not lacking:
            return
        _pip("download", "--no-deps", f"--dest={folder}", *target, *(f"{own.name}{own.specifier}" for own in lacking))


def _copy(source: pathlib.Path, target: pathlib.Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, target)


def add_corpora(folder: pathlib.Path, data_dir: str | None) -> None:
    """Takes what `jaxshift fetch` knows and what the jobs read, and so none of the user's other corpora."""
    root = pathlib.Path(catalog.data_folder(data_dir))
    for name in _NEEDED_CORPORA:
        catalog.catalog_paths(name, data_dir)
    paths = [root / row["path"] for name in catalog.CATALOG for row in pinned_files(name)]
    for name in _UNFETCHED_CORPORA:
        paths += [root / name / file for file in (*catalog.CATALOG[name].parts.values(), *TAG_FILES)]
    for path in filter(pathlib.Path.exists, paths):
        _copy(path, folder / path.relative_to(root))


def quantized(tensors: dict[str, np.ndarray]) -> bytes:
    """Returns an .npz file in which each matrix is int8, with a scale for each row."""
    arrays = dict(tensors)
    for name, tensor in tensors.items():
        if tensor.ndim == 2 and tensor.dtype == np.float32:
            scales = np.abs(tensor).max(axis=1, keepdims=True).clip(min=1e-12) / 127
            arrays |= {name: np.rint(tensor / scales).astype(np.int8), name + bundle_main.SCALES: scales}
    file = io.BytesIO()
    np.savez(file, allow_pickle=False, **arrays)
    return file.getvalue()


def _add_encoder(folder: pathlib.Path, encoder: str) -> None:
    files = ModelFiles(encoder)
    for name in _ENCODER_FILES:
        path = files.find(name)
        if path:
            _copy(pathlib.Path(path), folder / name)
    tensors = safetensors.numpy.load_file(folder_of(encoder) / "model.safetensors")
    (folder / bundle_main.WEIGHTS).write_bytes(quantized(tensors))


def _add_sources(folder: pathlib.Path) -> None:
    listing = subprocess.check_output(["git", "ls-files", "-z", "-co", "--exclude-standard", *_SOURCES], cwd=_ROOT)
    for name in listing.decode().split("\0"):
        if (_ROOT / name).is_file():
            _copy(_ROOT / name, folder / name)


def main() -> None:
    values = flags.FLAGS
    output = pathlib.Path(values.output)
    with tempfile.TemporaryDirectory() as scratch:
        contents = pathlib.Path(scratch, "contents")
        add_corpora(contents / "corpora", values.data_dir)
        _add_encoder(contents / bundle_main.ENCODER, values.encoder)
        _add_sources(contents / "source")
        _add_wheels(contents / "wheels", values.python, values.machine)
        _copy(pathlib.Path(bundle_main.__file__), contents / "__main__.py")
        (contents / "target").write_text(f"Python {values.python} on {values.machine}")
        archive = pathlib.Path(scratch, "bundle.pyz")
        zipapp.create_archive(contents, archive, interpreter="/usr/bin/env python3", compressed=True)
        size = archive.stat().st_size
        if size >= _MOST_BYTES:
            raise InputError(f"The bundle would have {size / 1e6:.0f} MB, and may have 60. Pass a smaller --encoder.")
        output.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(archive, output)
    print(f"Wrote {output} ({size / 1e6:.1f} MB). On the GPU's host, run: python3 {output.name} --output=FOLDER")


if __name__ == "__main__":
    flags.DEFINE_string("output", "build/jaxshift-gpu.pyz", "The file to write.")
    flags.DEFINE_string("python", "3.12", "The host's version of Python.")
    flags.DEFINE_enum("machine", "x86_64", ["x86_64", "aarch64"], "The host's processor.")
    flags.DEFINE_string("encoder", DEFAULT_ENCODER, "MiniLM, by its name or its folder.")
    flags.DEFINE_string("data_dir", None, "The folder of the corpus:NAME files; by default JAXSHIFT_DATA.")
    binary.run(main)
