"""Each zip in stored/ holds what a release wrote for a simulated community, and what it then answered."""

import json
import shutil
from dataclasses import asdict
from pathlib import Path

import pytest
from askwho.retrieval.workload.desk import Desk

import askwho
from askwho.community import Model


def readings(folder):
    router, model = askwho.Router.load(folder / "index"), Model.load(folder / "model")
    with Desk.opened(folder / "index") as desk:
        kept = desk.asked("served"), desk.forgotten()
    lists = [
        router.ask("A dense sourdough loaf", tags="baking", asker="3", k=5, method=name)
        for name in ("router", "qrec")
    ]
    scored = [asdict(found) for found in (*lists[0], *lists[1], *model.findings(k=3))]
    scores = [found.pop("score") for found in scored]
    facts = [str(router), kept, [(found["id"], found["name"], found["reasons"]) for found in scored]]
    return json.loads(
        json.dumps([facts, {who: own.as_json() for who, own in router.preferences.items()}])
    ), scores


@pytest.mark.parametrize(
    "release", sorted(Path(__file__).with_name("stored").glob("*.zip")), ids=lambda path: path.stem
)
def test_what_a_release_stored_opens_whole(release, tmp_path):
    shutil.unpack_archive(release, tmp_path)
    (facts, scores), (expected_facts, expected_scores) = (
        readings(tmp_path),
        json.loads((tmp_path / "readings.json").read_text()),
    )
    assert facts == expected_facts and scores == pytest.approx(expected_scores, rel=1e-3)
