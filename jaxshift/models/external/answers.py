"""Keeps what a slow predictor has answered, so that neither a second run nor a failure costs that time again."""

import hashlib
import inspect
import json
import logging
import marshal
from collections.abc import Mapping, Sequence
from typing import Any

from jaxshift.models.text_cache import TextCache

# About 60 MB.
_MAX_UNSAVED = 200_000
_logger = logging.getLogger(__name__)


def code_digest(function: Any) -> str | None:
    """Identifies a function by its code and the plain values bound in it. What its objects hold does not count."""
    if not inspect.isfunction(function):
        return None
    bound = [function.__defaults__, *inspect.getclosurevars(function).nonlocals.values()]
    plain = [value for value in bound if isinstance(value, str | float | int | tuple)]
    return hashlib.sha256(marshal.dumps(function.__code__, 2) + repr(plain).encode()).hexdigest()


class Answers:
    """A predictor's answers by text, as JSON values. Those in `cache` are read and written at once."""

    def __init__(self, cache: TextCache | None) -> None:
        self._cache = cache

    def get(self, texts: Sequence[str]) -> dict[str, Any]:
        return {text: json.loads(data) for text, data in self._cache.get(texts).items()} if self._cache else {}

    def put(self, answers: Mapping[str, Any]) -> None:
        if self._cache:
            self._cache.put({text: json.dumps(answer).encode() for text, answer in answers.items()})

    def save(self) -> bool:
        """Makes the answers outlast a failure, and returns whether they will."""
        return bool(self._cache and self._cache.is_usable)


class UnversionedAnswers(Answers):
    """The answers of a function whose model or prompt may change unseen. They serve only to go on after a failure."""

    def __init__(self, cache: TextCache, name: str) -> None:
        super().__init__(cache)
        self._saved, self._name, self._known = cache, name, dict[str, Any]()
        self._is_resuming, self._has_warned = cache.exists(), False

    def get(self, texts: Sequence[str]) -> dict[str, Any]:
        resumed = super().get([text for text in texts if text not in self._known]) if self._is_resuming else {}
        if resumed and not self._has_warned:
            self._has_warned = True
            _logger.warning("%s: going on with the answers that it gave before it failed.", self._name)
        self._saved.drop(list(resumed))
        self.put(resumed)
        return resumed | {text: self._known[text] for text in texts if text in self._known}

    def put(self, answers: Mapping[str, Any]) -> None:
        if len(self._known) < _MAX_UNSAVED:
            self._known |= answers

    def save(self) -> bool:
        if self._known:
            super().put(self._known)
        return super().save()
