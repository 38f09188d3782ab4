"""A job that is quick, and does whatever the test asks."""

import json
import os
import pathlib
import sys
import time

given = dict(line[2:].split("=", 1) for line in pathlib.Path(sys.argv[1].partition("=")[2]).read_text().splitlines())
with open(given["calls"], "a") as calls:
    print(given["name"], file=calls)
if os.path.exists(f"{given['calls']}.{given['name']}.fail"):
    sys.exit("error: It broke.")
resumed = False
if work := given.get("workdir"):
    resumed = os.path.exists(work)
    os.makedirs(f"{work}/model", exist_ok=True)
    pathlib.Path(work, "model", "config.json").touch()
while os.path.exists(f"{given['calls']}.{given['name']}.wait"):
    time.sleep(0.05)
seen = {"gpu": os.environ.get("CUDA_VISIBLE_DEVICES"), "resumed": resumed, "arguments": sys.argv[2:]}
print(json.dumps(seen | {"has_model": os.path.exists(f"{given.get('model')}/model/config.json")}))
