"""What an IR costs as a model gets more features, and when a request is bad."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

import graphferry
from benchmarks.runners import Feeds
from benchmarks.workloads import Workload, noise
from fixtures.models import save_function

KINDS = ("ids", "hashes", "vocabularies", "bags")
COUNTS = (60, 600)
_ROWS, _WIDTH = 100, 8


def _feeds(kind: str, count: int) -> Feeds:
    """Each model also has a plain id, which a request can get wrong."""
    values = np.array(["key 1", "key 2"], object) if kind in ("hashes", "vocabularies") else np.int64([1, 2])
    feeds = {"id": np.int64([1, 2]), **{f"c{n}": values for n in range(count)}}
    return feeds | {f"splits{n}": np.int64([0, 1, 2]) for n in range(count if kind == "bags" else 0)}


def _vocabulary(feature: int) -> Any:
    keys = [f"key {feature + number}" for number in range(50)]
    return tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(keys, np.arange(1, 51)), 0)


def _save(kind: str, count: int, path: Path) -> None:
    tables = [tf.Variable(noise(_ROWS + n, _WIDTH)) for n in range(count + 1)]
    vocabularies = [_vocabulary(n) for n in range(count if kind == "vocabularies" else 0)]
    specs = {name: ([None], tf.as_dtype(array.dtype)) for name, array in _feeds(kind, count).items()}

    def vector(n: int, given: dict[str, Any]) -> Any:
        ids = given[f"c{n}"]
        if kind == "hashes":
            ids = tf.strings.to_hash_bucket_fast(ids, _ROWS + n)
        rows = tf.gather(tables[n], vocabularies[n].lookup(ids) if vocabularies else ids)
        if kind == "bags":
            return tf.reduce_sum(tf.RaggedTensor.from_row_splits(rows, given[f"splits{n}"], validate=False), 1)
        return rows

    def serve(*tensors: Any) -> dict[str, Any]:
        given = dict(zip(specs, tensors, strict=True))
        return {"joined": tf.concat([*(vector(n, given) for n in range(count)), tf.gather(tables[-1], given["id"])], 1)}

    save_function(path, serve, [*tables, *vocabularies], **specs)


def workload(kind: str, count: int) -> Workload:
    return Workload(f"{kind}_{count}", f"{count} {kind}", partial(_save, kind, count), partial(_feeds, kind, count))


def _cpu_seconds(work: Callable[[], object]) -> float:
    before = time.process_time()
    work()
    return time.process_time() - before


def measure(source: Path, file: Path, good: Feeds) -> tuple[float, float]:
    """The seconds to convert and load; and a bad request with the good one after it, over two good ones."""

    def convert_and_load() -> None:
        graphferry.convert(source).save(file)
        graphferry.load(file, threads=1)

    seconds = statistics.median(_cpu_seconds(convert_and_load) for _ in range(3))
    model = graphferry.load(file, threads=1)

    def pair(first: Feeds) -> None:
        with suppress(graphferry.CheckError):
            model(first)
        model(good)

    requests = good, good | {"id": np.int64([1, -1])}
    usual, after_a_bad_one = (min(_cpu_seconds(partial(pair, first)) for _ in range(5)) for first in requests)
    return seconds, after_a_bad_one / usual
