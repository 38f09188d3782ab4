"""Saves and restores a stage's state. The only module that knows Orbax, whose v1 names still change."""

import contextlib
import errno
import os
import re
from collections.abc import Iterator
from typing import Any

import jax
from etils import epath
from orbax.checkpoint import v1 as ocp

from jaxshift.errors import InputError

_NO_ROOM = re.compile("|".join(os.strerror(code) for code in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)))


def _named(tree: Any) -> dict[str, Any]:
    """Plain names outlast changes in the classes that Flax and optax keep their state in."""
    return {
        jax.tree_util.keystr(path, simple=True, separator="-"): leaf for path, leaf in jax.tree.leaves_with_path(tree)
    }


def _cause(error: BaseException) -> str:
    if match := _NO_ROOM.search(str(error)):
        return match[0]
    return _cause(error.__cause__) if error.__cause__ else str(error).partition("\n")[0][:200]


class Checkpoints:
    """The latest checkpoint of one stage. It is deleted only when the next is whole. Every process must take part."""

    def __init__(self, folder: epath.Path) -> None:
        self._folder, self._is_unconfirmed = folder, False
        with self._writing():
            self._orbax = ocp.training.Checkpointer(
                folder,
                cleanup_tmp_directories=True,
                preservation_policy=ocp.training.preservation_policies.LatestN(1),
            )

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # Orbax passes on whatever its storage layers raise.
            raise InputError(
                f"{self._folder}: a checkpoint could not be written ({_cause(error)}). Any earlier one is whole. "
                "Make room for two checkpoints, each three times the model's size, and run the same command again."
            ) from error

    def restore(self, like: Any) -> tuple[Any, dict[str, Any]] | None:
        """Returns the latest arrays, laid out as `like` says whatever devices saved them, and the position."""
        if (latest := self._orbax.latest) is None:
            return None
        wanted = _named(like)
        try:
            found = self._orbax.load_checkpointables(latest.step, {"arrays": wanted, "position": None})
        except Exception as error:
            if "RESOURCE_EXHAUSTED" in str(error):
                raise
            raise InputError(
                f"{latest.path}: the checkpoint cannot be read ({_cause(error)}). "
                "If it was copied, copy it again; otherwise pass --overwrite to start afresh."
            ) from error
        return jax.tree.unflatten(jax.tree.structure(like), [found["arrays"][name] for name in wanted]), found[
            "position"
        ]

    def save(self, step: int, arrays: Any, position: dict[str, Any]) -> None:
        """Copies the arrays to the host, and writes them while training goes on."""
        with self._writing():
            self._orbax.save_checkpointables_async(step, {"arrays": _named(arrays), "position": position}, force=True)
        self._is_unconfirmed = True

    def raise_if_failed(self) -> None:
        if self._is_unconfirmed and not self._orbax.is_saving_in_progress():
            self.wait()

    def wait(self) -> None:
        with self._writing():
            self._orbax.wait()
        self._is_unconfirmed = False

    def close(self) -> None:
        """Lets a save that is under way finish. It is for `wait` to report one that fails."""
        with contextlib.suppress(Exception):
            self._orbax.close()
