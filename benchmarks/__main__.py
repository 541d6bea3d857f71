"""Convert and run the workloads with graphferry and its peers, and print medians and ratios as Markdown."""

from __future__ import annotations

import argparse
import importlib.util
import statistics
from collections.abc import Iterator, Mapping
from pathlib import Path

from benchmarks import chart
from benchmarks.converters import IR, ONNX, OVC, TF2ONNX, UNCHECKED_IR, UNCHECKED_ONNX, Cost
from graphferry.frontends.tensorflow.importing import import_tensorflow

PARTS = ("conversion", "scaling", "ranking", "kernels", "models", "features")


def row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def header(title: str, *cells: str) -> None:
    print(f"\n{title}\n")
    row(*cells)
    print("|---" * len(cells) + "|")


def cost(found: Cost | str, base: Cost | str | None = None) -> str:
    if isinstance(found, str):
        return found
    if not isinstance(base, Cost):
        return f"{found.seconds:.2f} s, {found.mebibytes:.0f} MiB"
    return f"{cost(found)} ({found.seconds / base.seconds:.2f}, {found.mebibytes / base.mebibytes:.2f})"


def latency(found: float | str, base: float | str | None = None) -> str:
    if isinstance(found, str):
        return found
    text = f"{found:.3g}" if found < 100 else f"{found:,.0f}"
    return f"{text} ({found / base:.2f})" if isinstance(base, float) else text


def beside_peers(times: Mapping[str, float | str]) -> Iterator[str]:
    for peer, ours in (("tf2onnx", "onnx"), ("ovc", "ir")):
        yield latency(times[peer])
        yield latency(times[ours], times[peer])


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--part", action="append", choices=PARTS, help="run only this part")
    parser.add_argument("-k", default="", help="run only the workloads whose name holds this")
    parser.add_argument("--work", type=Path, default=Path("out/benchmarks"), help="where models are kept between runs")
    parser.add_argument("--models", type=Path, help="a folder of SavedModels that stand in for those of the same name")
    parser.add_argument("--chart", type=Path, help="write the inference ratios to this .svg file")
    parser.add_argument("--minima", action="store_true", help="take minima in place of medians, for a busy machine")
    arguments = parser.parse_args()
    if importlib.util.find_spec("tf2onnx") is None:
        parser.error("tf2onnx is not installed; install graphferry with its 'benchmarks' extra")
    import_tensorflow("the benchmarks")
    from benchmarks import ranking, workloads
    from benchmarks.measuring import THROUGH_LOAD, Bench

    arguments.work.mkdir(parents=True, exist_ok=True)
    bench = Bench(arguments.work, arguments.models, min if arguments.minima else statistics.median)
    parts, charted, loads = arguments.part or PARTS, {}, {}

    if "conversion" in parts:
        header("Conversion (time and memory over the peer's)", "SavedModel", "ovc", "to IR", "tf2onnx", "to ONNX")
        for workload in (each for each in [*workloads.CONVERSIONS, ranking.RANKING[2]] if arguments.k in each.name):
            ovc, ir, tf2onnx, onnx = bench.conversion(workload, [OVC, IR, TF2ONNX, ONNX]).values()
            row(workload.title.partition(",")[0], cost(ovc), cost(ir, ovc), cost(tf2onnx), cost(onnx, tf2onnx))
    if "scaling" in parts:
        header("Scaling (time and memory over the smaller model's)", "SavedModel", "to IR", "to ONNX")
        for pair in (each for each in workloads.SCALING if arguments.k in each[0].name):
            small, large = (list(bench.conversion(workload, [IR, ONNX]).values()) for workload in pair)
            row(pair[0].title, *map(cost, small))
            row(pair[1].title, *map(cost, large, small))
    if "ranking" in parts:
        columns = ("TensorFlow", "tf2onnx", "ONNX", "`load`", "ovc", "ovc's, by `load`", "IR", "`load`")
        header("Ranking in ms (over the peer's)", "Workload", *columns)
        for workload in (each for each in ranking.RANKING if arguments.k in each.name):
            times, loads[workload.name] = bench.inference(workload, [TF2ONNX, ONNX, OVC, IR], loaded=[ONNX, OVC, IR])
            cells = [latency(times["tensorflow"]), latency(times["tf2onnx"])]
            cells += [latency(times[name], times["tf2onnx"]) for name in ("onnx", f"onnx{THROUGH_LOAD}")]
            cells += [latency(times[name]) for name in ("ovc", f"ovc{THROUGH_LOAD}")]
            cells += [latency(times[name], times["ovc"]) for name in ("ir", f"ir{THROUGH_LOAD}")]
            row(workload.title, *cells)
            charted[workload.title] = times
    for part, chosen in (("kernels", workloads.KERNELS), ("models", workloads.MODELS)):
        if part not in parts:
            continue
        columns = ("TensorFlow", "tf2onnx", "ONNX", "no checks", "ovc", "IR", "no checks")
        converters = [TF2ONNX, ONNX, UNCHECKED_ONNX, OVC, IR, UNCHECKED_IR]
        header("Inference in ms (over the peer's on the same runtime)", "Workload", *columns)
        for workload in (each for each in chosen if arguments.k in each.name):
            times, loads[workload.name] = bench.inference(workload, converters)
            cells = [latency(times["tensorflow"])]
            for peer, ours in (("tf2onnx", "onnx"), ("ovc", "ir")):
                cells += [latency(times[peer]), *(latency(times[n], times[peer]) for n in (ours, f"{ours}_unchecked"))]
            row(workload.title, *cells)
            charted[workload.title] = times
    if loads:
        header("Loading in ms (over the peer's)", "Model", "tf2onnx", "ONNX", "ovc", "IR")
        for name, times in loads.items():
            row(name, *beside_peers(times))
    if "features" in parts:
        columns = ("TensorFlow", "from NumPy", "ONNX", "IR", "Profile on onnxruntime")
        header("Raw features in ms of CPU time on one thread (over TensorFlow's)", "Workload", *columns)
        for workload in (each for each in workloads.FEATURES if arguments.k in each.name):
            (base, from_numpy, *converted), shares = bench.features(workload)
            profile = ", ".join(f"{operator} {share:.0%}" for operator, share in shares.most_common(5))
            row(workload.title, latency(base), latency(from_numpy), *(latency(x, base) for x in converted), profile)
    if arguments.chart:
        arguments.chart.write_text(chart.draw(charted), encoding="utf-8")


if __name__ == "__main__":
    main()
