"""Hold the replays of ci/old-runtimes to "exact or loud": no wrong answer, and only the errors that are listed."""

from __future__ import annotations

import json
import re
import sys
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

GAPS = Path(__file__).with_name("replay-gaps.toml")


def complaints(replay: dict[str, Any], gaps: dict[str, str]) -> Iterator[str]:
    yield from (f"{skip['file']}: skipped: {skip['reason']}" for skip in replay["skipped"])
    unseen = set(gaps)
    for model in (model for model in replay["models"] if not model["ok"]):
        wrong = [output["detail"] for output in model["outputs"] if output["verdict"] == "different"]
        failure = f"{model['file']}: {model['error']}"
        listed = {pattern for pattern in gaps if re.search(pattern, failure, re.DOTALL)}
        unseen -= listed
        if wrong:
            yield f"{model['file']}: wrong answer: {wrong[0]}"
        elif not listed or "accepts inputs" in failure:
            yield failure
    yield from (f"nothing fails with '{pattern}'; remove it from {GAPS.name}" for pattern in sorted(unseen))


def main(results: Path, releases: list[str]) -> int:
    gaps, status = tomllib.loads(GAPS.read_text("utf-8-sig")), 0
    for release in releases:
        replay = json.loads((results / f"{release}.json").read_bytes())
        found = list(complaints(replay, gaps.get(release, {})))
        matching = sum(model["ok"] for model in replay["models"])
        print(f"{release}: {matching} of {len(replay['models'])} models match", *found, sep="\n  ")
        status |= bool(found)
    return status


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2:]))
