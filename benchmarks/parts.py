"""The parts of a run. Each prints one table."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

from benchmarks import (
    architectures,
    from_jax,
    lite,
    many_features,
    probes,
    published,
    ranking,
    spare_work,
    tokenizers,
    workarounds,
    workloads,
)
from benchmarks.converters import IR, ONNX, OVC, TF2ONNX
from benchmarks.measuring import TENSORFLOW, THROUGH_LOAD, Bench, Times
from benchmarks.tables import cost, header, latency, row
from benchmarks.workloads import Workload

NETWORKS = [*workloads.MODELS, *architectures.ARCHITECTURES, *published.BASIC_PITCH]
RAW_FEATURES = [*workloads.FEATURES, *published.GUESSLANG, *tokenizers.TOKENIZERS]
EVERY_WORKLOAD = [*ranking.RANKING, *workloads.KERNELS, *NETWORKS, *spare_work.SPARE_WORK, *RAW_FEATURES]
_SMALL_MODELS = [
    "dlrm", "bags", "lstm_classifier", "text_cnn", "wavenet", "unet", "MobileNetV3Small", "mobilenet_v2", "next_token",
    "encoder_int8", "encoder_int8_weights",
]  # fmt: skip


@dataclass
class Run:
    bench: Bench
    wanted: str  # part of a workload's name
    requests: dict[str, Times] = field(default_factory=dict)  # by title
    loads: dict[str, Times] = field(default_factory=dict)  # by name

    def among(self, candidates: Sequence[Workload]) -> list[Workload]:
        return [each for each in candidates if self.wanted in each.name]


def _conversion(run: Run) -> None:
    header("Conversion (time and memory over the peer's)", "SavedModel", "ovc", "to IR", "tf2onnx", "to ONNX")
    for workload in run.among([*workloads.CONVERSIONS, ranking.RANKING[2]]):
        ovc, ir, tf2onnx, onnx = run.bench.conversion(workload, [OVC, IR, TF2ONNX, ONNX]).values()
        row(workload.title.partition(",")[0], cost(ovc), cost(ir, ovc), cost(tf2onnx), cost(onnx, tf2onnx))


def _scaling(run: Run) -> None:
    header("Scaling (time and memory over the smaller model's)", "SavedModel", "to IR", "to ONNX")
    for pair in (each for each in workloads.SCALING if run.among(each)):
        small, large = (list(run.bench.conversion(workload, [IR, ONNX]).values()) for workload in pair)
        row(pair[0].title, *map(cost, small))
        row(pair[1].title, *map(cost, large, small))


def _many_features(run: Run) -> None:
    few, many = many_features.COUNTS
    columns = (f"{few} features", f"{many} features", f"A bad request at {few}")
    header("Converting to IR and loading, in s (over the smaller model's)", "Features", *columns)
    for kind in (each for each in many_features.KINDS if run.wanted in each):
        (small, bad), (large, _) = (_measured(run, many_features.workload(kind, count)) for count in (few, many))
        row(kind, latency(small), latency(large, small), f"{bad:.1f}")


def _measured(run: Run, workload: Workload) -> tuple[float, float]:
    source = run.bench.model(workload)
    return many_features.measure(source, run.bench.file(workload, IR), workload.feeds())


def _beside_peers(title: str, candidates: Sequence[Workload], run: Run, *, peer_through_load: bool = False) -> None:
    extra = ["ovc's, by `load`"] if peer_through_load else []
    columns = ["TensorFlow", "tf2onnx", "ONNX", "`load`", "ovc", "IR", "`load`", *extra]
    header(f"{title}, in ms (over the peer's on the same runtime)", "Workload", *columns)
    for workload in run.among(candidates):
        loaded = [ONNX, IR, OVC] if peer_through_load else [ONNX, IR]
        times, run.loads[workload.name] = run.bench.inference(workload, [TF2ONNX, ONNX, OVC, IR], loaded)
        run.requests[workload.title] = times
        cells = [latency(times[TENSORFLOW])]
        for peer, ours in (("tf2onnx", "onnx"), ("ovc", "ir")):
            cells.append(latency(times[peer]))
            cells += [latency(times[name], times[peer]) for name in (ours, ours + THROUGH_LOAD)]
        row(workload.title, *cells, *([latency(times["ovc" + THROUGH_LOAD])] if peer_through_load else []))


def _raw_features(run: Run) -> None:
    header("Raw features, in ms (over TensorFlow's)", "Workload", "TensorFlow", "ONNX", "`load`", "IR", "`load`")
    for workload in run.among(RAW_FEATURES):
        times, _ = run.bench.inference(workload, [ONNX, IR], [ONNX, IR])
        names = ("onnx", "onnx" + THROUGH_LOAD, "ir", "ir" + THROUGH_LOAD)
        row(workload.title, latency(times[TENSORFLOW]), *(latency(times[name], times[TENSORFLOW]) for name in names))


def _workarounds(run: Run) -> None:
    """Each on every small model that needs it, or else on the first probe that does."""
    header("A request with a step of a target, over one without", "File", "Step", "Workload", "Ratio")
    firsts = {each.name: each for each in reversed([*EVERY_WORKLOAD, *lite.LITE])}
    for suffix in workarounds.PIPELINES:
        costs = workarounds.Costs(run.bench, suffix)
        for workload in run.among([*map(firsts.__getitem__, _SMALL_MODELS), *probes.PROBES]):
            for name, ratio in costs.measure(workload, again=workload not in probes.PROBES).items():
                row(suffix, name, workload.title, "needed to run" if ratio is None else f"{ratio:.2f}")
        row(suffix, ", ".join(costs.untimed), "none", "")


def print_loading(run: Run) -> None:
    header("Loading, in ms (over the peer's)", "Model", "tf2onnx", "ONNX", "ovc", "IR")
    for name, times in run.loads.items():
        onnx, ir = latency(times["onnx"], times["tf2onnx"]), latency(times["ir"], times["ovc"])
        row(name, latency(times["tf2onnx"]), onnx, latency(times["ovc"]), ir)


def print_profiles(run: Run) -> None:
    header("Shares of the time in kernels", "Workload", "File", "ms", "Kernels")
    for workload in run.among(EVERY_WORKLOAD):
        for converter in (TF2ONNX, ONNX, OVC, IR):
            if times := run.bench.profile(workload, converter):
                shares = ", ".join(f"{kernel} {time / times.total():.0%}" for kernel, time in times.most_common(8))
                row(workload.title, converter.name, latency(times.total() / 1000), shares)


PARTS: dict[str, Callable[[Run], None]] = {
    "conversion": _conversion,
    "scaling": _scaling,
    "many_features": _many_features,
    "ranking": partial(_beside_peers, "Ranking", ranking.RANKING, peer_through_load=True),
    "kernels": partial(_beside_peers, "The gather family", workloads.KERNELS),
    "models": partial(_beside_peers, "Whole models", NETWORKS),
    "spare_work": partial(_beside_peers, "Work that no result needs", spare_work.SPARE_WORK),
    "features": _raw_features,
    "from_jax": lambda run: from_jax.print_from_jax(run.bench, run.among(from_jax.FROM_JAX)),
    "workarounds": _workarounds,
    "lite": lambda run: lite.print_lite(run.bench, run.among(lite.LITE)),
}
