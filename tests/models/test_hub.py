"""Downloads, against a stand-in for the hub on loopback."""

import hashlib
import http.server
import pathlib
import threading

import numpy as np
import pytest
from huggingface_hub import constants

from jaxshift import InputError
from jaxshift.errors import ModelUnavailableError
from jaxshift.models import SentenceEncoder

COMMIT = "0123456789" * 4


@pytest.fixture
def hub(tmp_path, tiny_encoder, monkeypatch):
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests.append(self.path)
            name, _, rest = self.path.partition("/resolve/")
            file = pathlib.Path(tiny_encoder, rest.partition("/")[2])
            found = name == "/owner/tiny" and file.is_file()
            body = file.read_bytes() if found else b""
            self.send_response(200 if found else 404)
            if name == "/owner/tiny":
                self.send_header("X-Repo-Commit", COMMIT)
                self.send_header(
                    *(("ETag", hashlib.sha1(body).hexdigest()) if found else ("X-Error-Code", "EntryNotFound"))
                )
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body if self.command == "GET" else b"")

        def do_HEAD(self):
            self.do_GET()

        def log_message(self, *arguments):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests = []
        endpoint = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(constants, "ENDPOINT", endpoint)
        monkeypatch.setattr(
            constants, "HUGGINGFACE_CO_URL_TEMPLATE", endpoint + "/{repo_id}/resolve/{revision}/{filename}"
        )
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_a_model_is_downloaded_once_and_then_needs_no_network(hub, tiny_encoder):
    expected = SentenceEncoder(tiny_encoder).encode(["Oslo"])
    np.testing.assert_array_equal(SentenceEncoder("owner/tiny", cache=False).encode(["Oslo"]), expected)
    hub.requests.clear()
    again = SentenceEncoder("owner/tiny", cache=False)
    np.testing.assert_array_equal(again.encode(["Oslo"]), expected)
    assert (again.revision, hub.requests) == (COMMIT, [])


def test_an_unknown_model_and_no_network_get_different_messages(hub):
    with pytest.raises(ModelUnavailableError, match="no such model"):
        SentenceEncoder("owner/tinny")
    hub.shutdown()
    hub.server_close()
    with pytest.raises(ModelUnavailableError, match="cannot be reached"):
        SentenceEncoder("owner/tiny")


def test_a_download_that_was_cut_off_is_not_taken_for_a_model_without_weights(hub):
    SentenceEncoder("owner/tiny")
    hub.shutdown()
    hub.server_close()
    with pytest.raises(ModelUnavailableError, match="cannot be reached"):
        SentenceEncoder("owner/tiny", cache=False).encode(["Oslo"])


@pytest.mark.parametrize("name", ["./no/such/folder", "", "a b"])
def test_a_name_that_no_hub_model_could_have_is_not_looked_up(hub, name):
    with pytest.raises(InputError, match="no such model folder"):
        SentenceEncoder(name)
    assert not hub.requests
