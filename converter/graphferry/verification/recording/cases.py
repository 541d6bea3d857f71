"""A recorded case: converted models, inputs and TensorFlow's answers in one folder. See docs/formats.md."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path, PurePath
from typing import Any

import numpy as np

from graphferry.formats.string_arrays import cut_strings
from graphferry.ir import Array, dtypes
from graphferry.support.errors import InputError
from graphferry.support.progress import tracked
from graphferry.support.version import __version__
from graphferry.verification.compare.arrays import Tolerance
from graphferry.verification.compare.criteria import Answer, Arithmetic, Criteria, Leeway
from graphferry.verification.compare.ties import Ties
from graphferry.verification.npz import read_npz

FORMAT = 2  # the newest that is read; a case is written as 1 unless a reader of 1 would misjudge it
MANIFEST = "case.json"
ARRAYS = "arrays.npz"
GRAPH = "graph.pb"  # the source, where a case keeps it


@dataclass
class Trial:
    inputs: dict[str, Array]
    expected: dict[str, Array] | None  # None where TensorFlow raises


@dataclass
class Case:
    title: str
    # For each model's file name, the tolerance of each output.
    models: dict[str, dict[str, Tolerance]]
    trials: list[Trial]
    # What `verify` would hold each kind of file to. The harness has fixed tolerances, and leaves this empty.
    criteria: dict[Arithmetic, Criteria] = field(default_factory=dict)
    needs_leeway: bool = False  # its own models do not pass on the tolerances alone


def for_arithmetic(criteria: dict[Arithmetic, Criteria], arithmetic: Arithmetic) -> Criteria:
    """Criteria for int8 tables are recorded only with a file that has them."""
    found = criteria.get(arithmetic) or criteria.get(replace(arithmetic, has_64_bits=True))
    plain = replace(arithmetic, int8_tables=False)
    return found or criteria.get(plain) or criteria[replace(plain, has_64_bits=True)]


def _store(array: Array, arrays: dict[str, Array]) -> dict[str, Any]:
    """npz holds neither bytes objects nor bfloat16 without pickle, so every array is stored as raw bytes."""
    key = str(len(arrays))
    if array.dtype == dtypes.STRING:
        arrays[key] = np.frombuffer(b"".join(array.flat), np.uint8)
        arrays[f"{key}_lengths"] = np.array([len(text) for text in array.flat], np.int64)
    else:
        arrays[key] = np.frombuffer(array.tobytes(), np.uint8)
    return {"key": key, "dtype": dtypes.name(array.dtype), "shape": list(array.shape)}


def _restore(entry: dict[str, Any], arrays: Any) -> Array:
    raw, dtype = arrays[entry["key"]], dtypes.named(entry["dtype"])
    if dtype == dtypes.STRING:
        return cut_strings(raw.tobytes(), arrays[f"{entry['key']}_lengths"].tolist()).reshape(entry["shape"])
    return np.asarray(raw.view(dtype).reshape(entry["shape"]))


def _store_criteria(criteria: Criteria, trials: list[Trial], arrays: dict[str, Array]) -> dict[str, Any]:
    def stored(growing: Iterable[Leeway]) -> dict[str, Any]:
        *_, leeway = growing
        parts = {"margin": leeway.margin, **(vars(leeway.ties) if leeway.ties else {})}
        return {name: _store(array, arrays) for name, array in parts.items() if array is not None}

    return {
        "tolerances": {name: tolerance._asdict() for name, tolerance in criteria.tolerances.items()},
        "follows_scale": criteria.follows_scale,
        "rankings": criteria.rankings,
        **({"random": criteria.random} if criteria.random else {}),
        "framework": criteria.framework,
        "leeway": [
            {name: stored(criteria.leeway(index, name)) for name in trials[index].expected or ()}
            for index in tracked(range(len(trials)), "recording")
        ],
        "answers": [
            {
                "trial": index,
                "output": name,
                "result": _store(answer.result, arrays),
                "margin": None if answer.margin is None else _store(answer.margin, arrays),
                "choices": answer.choices,
            }
            for (index, name), answers in criteria.answers.items()
            for answer in answers
        ],
    }


def _restore_answers(entries: list[dict[str, Any]], arrays: Any) -> dict[tuple[int, str], list[Answer]]:
    answers: dict[tuple[int, str], list[Answer]] = {}
    for entry in entries:
        result, margin = _restore(entry["result"], arrays), entry["margin"] and _restore(entry["margin"], arrays)
        if margin is not None and margin.shape != result.shape:
            raise ValueError(f"a margin of '{entry['output']}' has the wrong shape")
        answers.setdefault((entry["trial"], entry["output"]), []).append(Answer(result, margin, int(entry["choices"])))
    return answers


def _restore_criteria(entry: dict[str, Any], trials: list[Trial], arrays: Any) -> Criteria:
    leeways = {}
    for index, (trial, outputs) in enumerate(zip(trials, entry["leeway"], strict=True)):
        for name, want in (trial.expected or {}).items():
            parts = {part: _restore(stored, arrays) for part, stored in outputs[name].items()}
            margin = parts.pop("margin", None)
            leeway = leeways[index, name] = Leeway(margin, Ties(**parts) if parts else None)
            if (margin is not None and margin.shape != want.shape) or (leeway.ties and not leeway.ties.fit(want)):
                raise ValueError(f"the leeway of '{name}' has the wrong shape")
    tolerances = {name: Tolerance(**entry["tolerances"][name]) for _, name in leeways}
    return Criteria(
        tolerances,
        entry["follows_scale"],
        list(entry["rankings"]),
        lambda *key: [leeways[key]],
        list(entry.get("random", ())),
        _restore_answers(entry.get("answers", []), arrays),
        str(entry.get("framework", "TensorFlow")),
    )


def write_case(case: Case, folder: Path) -> None:
    """The models are already in `folder`."""
    arrays: dict[str, Any] = {}

    def stored(named: dict[str, Array] | None) -> dict[str, Any] | None:
        return None if named is None else {name: _store(array, arrays) for name, array in named.items()}

    manifest: dict[str, Any] = {
        "format": 2 if case.needs_leeway or any(each.random for each in case.criteria.values()) else 1,
        "version": __version__,
        "title": case.title,
        "models": {file: {name: t._asdict() for name, t in outputs.items()} for file, outputs in case.models.items()},
        "trials": [{"inputs": stored(trial.inputs), "expected": stored(trial.expected)} for trial in case.trials],
    }
    if case.criteria:
        manifest["criteria"] = [
            {"arithmetic": asdict(kind), **_store_criteria(criteria, case.trials, arrays)}
            for kind, criteria in case.criteria.items()
        ]
    np.savez_compressed(folder / ARRAYS, **arrays)
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=1) + "\n", encoding="utf-8")


def read_case(folder: Path) -> Case:
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if manifest["format"] > FORMAT:
            raise InputError(f"graphferry {manifest['version']} recorded {folder}.", advice="upgrade graphferry")
        if any(PurePath(file).name != file for file in manifest["models"]):
            raise ValueError("a model lies outside the folder")
        arrays = read_npz(folder / ARRAYS, "record the case again")

        def restored(named: dict[str, Any]) -> dict[str, Array]:
            return {name: _restore(entry, arrays) for name, entry in named.items()}

        trials = [
            Trial(restored(trial["inputs"]), None if trial["expected"] is None else restored(trial["expected"]))
            for trial in manifest["trials"]
        ]
        criteria = {
            Arithmetic(**entry["arithmetic"]): _restore_criteria(entry, trials, arrays)
            for entry in manifest.get("criteria", ())
        }
        if criteria and not {Arithmetic(False, True), Arithmetic(True, True)} <= criteria.keys():
            raise ValueError("some of its criteria are missing")
        models = {
            file: {name: Tolerance(**t) for name, t in outputs.items()} for file, outputs in manifest["models"].items()
        }
        return Case(manifest["title"], models, trials, criteria)
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"the case in {folder} is damaged: {error}.", advice="record it again") from error
