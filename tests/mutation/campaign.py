"""Count the mutants that `verify` catches.

    python -m tests.mutation.campaign [SEED [MODEL ...]]

Whether a mutant changes a result is decided without `verify`: it is run beside the right file on wide-ranging
requests that are written for each model.
"""

import sys
import tempfile
from collections import Counter
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from unittest import mock

import numpy as np
import tensorflow as tf

import graphferry
from fixtures import models
from graphferry.support.isolation import Worker
from graphferry.verification.execution import execute
from graphferry.verification.subjects import tensorflow as subject
from tests.mutation.mutants import KINDS, write_mutants

MODELS = ("pricing", "session", "recommender", "transformer", "gnn", "cnn", "lstm", "text_cnn_gru", "unet")
PER_KIND = 10


def _weights(rng, *shape):
    return tf.constant(rng.normal(0, shape[0] ** -0.5, shape), tf.float32)


def pricing(path, rng):
    """Tabular features, with buckets, clips and rules."""
    ages, visit_rows, hidden, last = (_weights(rng, *shape) for shape in ((5, 4), (51, 4), (11, 16), (16, 2)))

    def serve(age, income, visits):
        bucket = tf.raw_ops.Bucketize(input=age, boundaries=[0, 18, 30, 65])
        rows = [tf.gather(ages, bucket), tf.gather(visit_rows, tf.clip_by_value(visits, 0, 50))]
        amounts = [tf.math.log1p(income), tf.clip_by_value((income - 4e4) / 2e4, -1.5, 3), tf.minimum(age, 90) / 50]
        price = tf.nn.relu6(tf.concat([*rows, tf.stack(amounts, 1)], 1) @ hidden) @ last
        is_loyal = (visits >= 12) & (income < 250_000)
        return {"price": tf.where(is_loyal[:, None], price * 0.9, price), "review": price[:, 0] > price[:, 1] + 0.5}

    floats = ([None], tf.float32)
    models.save_function(path, serve, [], age=floats, income=floats, visits=([None], tf.int32))
    return lambda batch: {
        "age": np.float32(rng.integers(-20, 480, 50 * batch) / 4),
        "income": np.float32(10 ** rng.uniform(0, 6, 50 * batch)),
        "visits": rng.integers(-5, 70, 50 * batch, dtype=np.int32),
    }


def session(path, rng):
    """The last events of a sequence, a loop over the batch, and a branch."""
    mix, last = _weights(rng, 3, 8), _weights(rng, 8, 6)

    def serve(events):
        recent = tf.maximum(events[:, -128:], -20) @ mix
        pooled = tf.map_fn(lambda row: tf.reduce_mean(tf.minimum(tf.nn.elu(row), 15), 0), recent)
        logits = tf.cond(tf.reduce_max(events) > 100, lambda: pooled @ last * 0.5, lambda: pooled @ last)
        return {"shares": tf.nn.softmax(logits), "best": tf.argmax(logits, 1), "start": events[:, :40, 0]}

    models.save_function(path, serve, [], events=([None, None, 3], tf.float32))
    return lambda batch: {"events": np.float32(rng.normal(0, 2.5, (batch, 13 * batch, 3)))}


def requests(name, path):
    build = {"pricing": pricing, "session": session}.get(name)
    examples = build(path, np.random.default_rng(0)) if build else models.build(name, path)
    ordinary = [examples(batch) for batch in (1, 2, 3, 5, 8, 13, 21, *[1500] * 4 * (name == "recommender"))]
    larger = [
        {key: array * scale if array.dtype.kind == "f" else array for key, array in feeds.items()}
        for scale in (np.float32(0.1), np.float32(10))
        for feeds in ordinary[:6]
        if any(array.dtype.kind == "f" for array in feeds.values())
    ]
    return ordinary + larger


def _differs(got, want):
    if isinstance(got, Exception) or (got.shape, got.dtype) != (want.shape, want.dtype):
        return True
    if want.dtype.kind != "f":
        return not np.array_equal(got, want)
    return not np.allclose(got, want, 1e-4, 1e-5 * np.abs(want).max(initial=0))


def effect(worker, file, feeds, right):
    try:
        results = worker.call(execute, file, "cpu", feeds, timeout=60).results
    except graphferry.RunError:
        return "broken"
    if all(isinstance(result, Exception) for result in results):
        return "broken"
    for got, want in zip(results, right, strict=True):
        if isinstance(got, Exception) or any(_differs(got[name], want[name]) for name in want):
            return "changes a result"
    return "no effect"


@dataclass
class Score:
    effects: Counter = field(default_factory=Counter)
    effective: Counter = field(default_factory=Counter)  # by kind
    caught: Counter = field(default_factory=Counter)
    missed: list = field(default_factory=list)
    right_files: int = 0
    false_alarms: list = field(default_factory=list)

    @property
    def share(self):
        return self.caught.total() / self.effective.total()

    def __str__(self):
        lines = [f"{kind}: {self.caught[kind]} of {self.effective[kind]}" for kind in KINDS]
        lines += [f"caught {self.caught.total()} of {self.effective.total()} ({self.share:.1%}); {dict(self.effects)}"]
        lines += [f"{len(self.false_alarms)} false alarms on {self.right_files} right files", *self.false_alarms]
        return "\n".join([*lines, *(f"missed: {mutant}" for mutant in self.missed)])


def _score_model(score, worker, name, folder, seed):
    source, rng = folder / name, np.random.default_rng([seed, *name.encode()])
    feeds, model = requests(name, source), graphferry.convert(source)
    files, mutants = [folder / f"right{suffix}" for suffix in (".onnx", ".xml")], []
    for file in files:
        model.save(file)
        right = worker.call(execute, file, "cpu", feeds).results
        assert not any(isinstance(result, Exception) for result in right), right
        for kind, site, mutant in write_mutants(file, folder / file.suffix[1:], PER_KIND, rng):
            score.effects[found := effect(worker, mutant, feeds, right)] += 1
            mutants += [(kind, site, mutant)] if found == "changes a result" else []
    # The search for the node is slow, and has no part in the verdict.
    with mock.patch.object(subject, "locate_divergence"):
        verdicts = graphferry.verify(source, [*files, *(file for _, _, file in mutants)], seed=seed).to_dict()["models"]
        halved = graphferry.verify(source, fp16=True, seed=seed).to_dict()["models"]
    score.right_files += len(files) + len(halved)
    score.false_alarms += [f"{name}: {verdict}" for verdict in verdicts[:2] + halved if not verdict["ok"]]
    for (kind, site, file), verdict in zip(mutants, verdicts[2:], strict=True):
        score.effective[kind] += 1
        score.caught[kind] += not verdict["ok"]
        score.missed += [f"{name}{file.suffix}, {kind}: {site}"] * verdict["ok"]


def run(seed, names=MODELS):
    score = Score()
    with tempfile.TemporaryDirectory() as folder, closing(Worker()) as worker:
        for name in names:
            _score_model(score, worker, name, Path(folder), seed)
    return score


if __name__ == "__main__":
    print(run(int(sys.argv[1]) if sys.argv[1:] else 0, sys.argv[2:] or MODELS))
