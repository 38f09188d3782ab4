"""Downloads, against a stand-in for the hub on loopback."""

import hashlib
import http.server
import pathlib
import shutil
import threading

import numpy as np
import pytest
from huggingface_hub import constants, hf_hub_download

import jaxshift
from jaxshift import InputError
from jaxshift.errors import ModelUnavailableError
from jaxshift.models import SentenceEncoder
from tests import tiny_models

COMMIT = "0123456789" * 4


@pytest.fixture
def hub(tmp_path, tiny_encoder, monkeypatch):
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests.append(self.path)
            name, _, rest = self.path.partition("/resolve/")
            file = pathlib.Path(server.folder, rest.partition("/")[2])
            found = name == "/owner/tiny" and file.is_file()
            is_gated = found and file.name in server.gated
            body = file.read_bytes() if found and not is_gated else b""
            self.send_response(server.gated[file.name] if is_gated else 200 if found else 404)
            if is_gated:
                self.send_header("X-Error-Code", "GatedRepo")
            elif name == "/owner/tiny" and (found or not server.is_mirror):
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
        server.requests, server.gated, server.is_mirror = [], {}, False
        server.folder = shutil.copytree(tiny_encoder, tmp_path / "published")
        endpoint = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(constants, "ENDPOINT", endpoint)
        monkeypatch.setattr(
            constants, "HUGGINGFACE_CO_URL_TEMPLATE", endpoint + "/{repo_id}/resolve/{revision}/{filename}"
        )
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def disconnect(hub):
    hub.shutdown()
    hub.server_close()


def vectors(model):
    return SentenceEncoder(model, cache=False).encode(["Oslo", "A Longer Text " * 9])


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
    disconnect(hub)
    with pytest.raises(ModelUnavailableError, match="cannot be reached"):
        SentenceEncoder("owner/tiny")


def test_a_download_that_was_cut_off_is_not_taken_for_a_model_without_weights(hub):
    SentenceEncoder("owner/tiny")
    disconnect(hub)
    with pytest.raises(ModelUnavailableError, match="cannot be reached"):
        SentenceEncoder("owner/tiny", cache=False).encode(["Oslo"])


def test_no_file_missing_from_the_cache_changes_the_vectors_in_silence(hub, tmp_path, caplog):
    prompt = {"prompts": {"query": "ask: "}, "default_prompt_name": "query"}
    tiny_models.write_json(hub.folder / "config_sentence_transformers.json", prompt)
    tiny_models.edit_json(hub.folder / "tokenizer_config.json", do_lower_case=True)
    expected = vectors("owner/tiny")
    disconnect(hub)
    [snapshot] = tmp_path.glob("hub/*/snapshots/*")
    outcomes = {}
    for file in [path for path in snapshot.rglob("*") if path.is_file()]:
        hidden = file.rename(tmp_path / "hidden")
        caplog.clear()
        try:
            vectors("owner/tiny")
            outcomes[file.name] = "warned" if file.name in caplog.text else "silent"
        except ModelUnavailableError:
            outcomes[file.name] = "refused"
        hidden.rename(file)
    assert outcomes.pop("config_sentence_transformers.json") == "warned"
    assert (len(outcomes), set(outcomes.values())) == (6, {"refused"})
    np.testing.assert_array_equal(vectors("owner/tiny"), expected)


@pytest.mark.parametrize("architecture", ["bert", "mpnet"])
def test_what_transformers_cached_is_not_taken_for_a_whole_encoder(hub, tmp_path, architecture):
    tiny_models.edit_json(hub.folder / "config.json", model_type=architecture)
    for name in ("config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"):
        snapshot = pathlib.Path(hf_hub_download("owner/tiny", name)).parent
    disconnect(hub)
    with pytest.raises(ModelUnavailableError, match=r"cached without modules\.json.*jaxshift fetch") as refusal:
        SentenceEncoder("owner/tiny")
    assert str(refusal.value).endswith(str(snapshot))
    assert SentenceEncoder(snapshot).name == str(snapshot)
    with pytest.raises(ModelUnavailableError, match=r"cached without modules\.json"):
        jaxshift.fetch(models="owner/tiny", data_dir=tmp_path / "copy")


@pytest.mark.parametrize("is_mirror", [False, True])
def test_a_file_that_the_model_does_lack_needs_no_network_again(hub, caplog, is_mirror):
    hub.is_mirror = is_mirror
    (hub.folder / "modules.json").unlink()
    expected = vectors("owner/tiny")
    disconnect(hub)
    np.testing.assert_array_equal(vectors("owner/tiny"), expected)
    assert "cached without" not in caplog.text


@pytest.mark.parametrize("status", [401, 403])
@pytest.mark.parametrize("filename", ["config.json", "model.safetensors"])
def test_a_gated_model_is_called_gated_and_not_asked_for_again(hub, tmp_path, filename, status):
    hub.gated = {filename: status}
    with pytest.raises(ModelUnavailableError, match=r"owner/tiny: is gated.*hf auth login"):
        vectors("owner/tiny")
    hub.requests.clear()
    with pytest.raises(ModelUnavailableError, match="is gated"):
        jaxshift.fetch(models="owner/tiny", data_dir=tmp_path / "copy")
    assert sum(path.endswith(filename) for path in hub.requests) == 1


@pytest.mark.parametrize("name", ["./no/such/folder", "", "a b"])
def test_a_name_that_no_hub_model_could_have_is_not_looked_up(hub, name):
    with pytest.raises(InputError, match="no such model folder"):
        SentenceEncoder(name)
    assert not hub.requests
