"""Downloads one file whose size and checksum are known."""

import hashlib
import http.client
import urllib.error
import urllib.request

import tenacity

from jaxshift.errors import InputError

_ATTEMPTS = 4
_FIRST_WAIT_SECONDS = 0.5
_TIMEOUT_SECONDS = 30


class _WrongContentError(OSError):
    pass


def _may_pass(error: BaseException) -> bool:
    if isinstance(error, urllib.error.HTTPError):
        return error.code in (408, 429) or error.code >= 500
    return isinstance(error, OSError | http.client.HTTPException)


def _get(url: str, size: int, sha256: str) -> bytes:
    with urllib.request.urlopen(url, timeout=_TIMEOUT_SECONDS) as response:
        content = response.read(size + 1)
    if hashlib.sha256(content).hexdigest() != sha256:
        raise _WrongContentError("what arrived does not have the pinned checksum")
    return content


def download(url: str, size: int, sha256: str) -> bytes:
    """Returns the file's bytes, having tried again after any fault that may pass."""
    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception(_may_pass),
        stop=tenacity.stop_after_attempt(_ATTEMPTS),
        wait=tenacity.wait_exponential(_FIRST_WAIT_SECONDS),
        reraise=True,
    )
    try:
        return retrying(_get, url, size, sha256)
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise InputError(
            f"{url}: cannot be downloaded ({error}). Check the network and any proxy, or name a copy with --mirror."
        ) from error
