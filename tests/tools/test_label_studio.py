"""Takes an audit's tasks through the real Label Studio, on loopback and with its analytics off."""

import json
import os
import socket
import subprocess
import time
import urllib.error
import urllib.request

import pytest

import jaxshift
from jaxshift import TextPredictor
from tests.advice import rigged
from tests.conftest import ROOT

pytestmark = [pytest.mark.slow, pytest.mark.tools]
PROGRAM = ROOT / ".venv-label-studio/bin/label-studio"
TOKEN = "0123456789abcdef"
OFFLINE = dict.fromkeys(["COLLECT_ANALYTICS", "LATEST_VERSION_CHECK", "LABEL_STUDIO_COLLECT_ANALYTICS"], "false")
OFFLINE |= dict.fromkeys(["SENTRY_DSN", "FRONTEND_SENTRY_DSN"], "") | {"FEATURE_FLAGS_OFFLINE": "true"}
ROWS = [
    {
        "channel": "=mail" if n % 2 else "chat",
        "text": f"Mara saw Zoë 🙂 in {rigged.word(n)}. Mara left {rigged.word(n)}.",
    }
    for n in range(30)
]
MARA = TextPredictor(lambda texts: [[(0, 4, "PER")] for _ in texts], cache=False)


@pytest.fixture(scope="module")
def call(tmp_path_factory):
    if not PROGRAM.exists():
        pytest.skip("Label Studio is not installed; `make tools-test` does that.")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    folder = tmp_path_factory.mktemp("label_studio")
    flags = ["--no-browser", "--internal-host=127.0.0.1", f"--port={port}", f"--data-dir={folder}"]
    flags += ["--username=test@example.com", "--password=only-a-test", f"--user-token={TOKEN}"]
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def request(path, body=None):
        headers = {"Authorization": f"Token {TOKEN}", "Content-Type": "application/json"}
        data = None if body is None else json.dumps(body).encode()
        return opener.open(urllib.request.Request(f"http://127.0.0.1:{port}/{path}", data, headers)).read()

    command = [PROGRAM, "start", *flags, "--enable-legacy-api-token"]
    with (folder / "log").open("w") as log:
        server = subprocess.Popen(command, env=os.environ | OFFLINE, stdout=log, stderr=log, cwd=folder)
    try:
        deadline = time.monotonic() + 300
        while True:
            try:
                request("health")
                break
            except (urllib.error.URLError, ConnectionError):
                assert (server.poll(), time.monotonic() < deadline) == (None, True), (folder / "log").read_text()
                time.sleep(1)
        yield request
    finally:
        server.kill()
        server.wait()


def test_every_export_of_unfinished_work_gives_the_same_scores(call, tmp_path):
    plan = jaxshift.audit(MARA, ROWS, output=tmp_path, budget=50)
    interface = (tmp_path / "label_studio.xml").read_text()
    project = json.loads(call("api/projects", {"title": "audit", "label_config": interface}))["id"]
    tasks = json.loads((tmp_path / "label_studio.json").read_text())
    added = json.loads(call(f"api/projects/{project}/import?return_task_ids=true", tasks))
    assert (added["task_count"], added["prediction_count"]) == (plan.num_tasks, plan.num_tasks)
    num_missed = 0
    for number, task in zip(added["task_ids"][:30], tasks, strict=False):
        [kept] = json.loads(call(f"api/tasks/{number}"))["predictions"][0]["result"]
        zoe = kept | {"value": {"start": 9, "end": 12, "text": "Zoë", "labels": ["PER"]}}
        is_missed = "Zoë" in task["data"]["text"]
        num_missed += is_missed
        call(f"api/tasks/{number}/annotations", {"result": [kept, *[zoe] * is_missed]})
    scores = set()
    for kind in ("JSON", "JSON_MIN", "CSV", "CONLL2003"):
        for every in ("true", "false"):
            export = tmp_path / f"{kind}-{every}"
            export.write_bytes(call(f"api/projects/{project}/export?exportType={kind}&download_all_tasks={every}"))
            result = jaxshift.audit(plan=tmp_path, labelled=export)
            assert (result.num_labelled, result.num_gold) == (30, 30 + num_missed), (kind, every, result.warnings)
            scores.add(result.f1)
    assert (len(scores), 0.5 < min(scores) < 1) == (1, True)
    assert jaxshift.evaluate(MARA, tmp_path / "JSON-false", by="channel").groups.keys() == {"=mail", "chat"}
