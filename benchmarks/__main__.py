"""Convert and run the workloads with graphferry and its peers, and print times and ratios as Markdown."""

from __future__ import annotations

import argparse
import importlib.util
from contextlib import closing
from pathlib import Path

from benchmarks import chart
from graphferry.frontends.tensorflow.importing import import_tensorflow


def main() -> None:
    import_tensorflow("the benchmarks")
    from benchmarks.measuring import Bench
    from benchmarks.parts import PARTS, Run, print_loading, print_profiles

    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--part", action="append", choices=PARTS, help="run only this part")
    parser.add_argument("-k", default="", help="run only the workloads whose name holds this")
    parser.add_argument("--work", type=Path, default=Path("out/benchmarks"), help="where models are kept between runs")
    parser.add_argument("--models", type=Path, help="a folder of SavedModels that stand in for those of the same name")
    parser.add_argument("--chart", type=Path, help="write the inference ratios to this .svg file")
    parser.add_argument("--threads", type=int, default=1, help="of a request; with more than 1, the clock is timed")
    parser.add_argument("--launches", type=int, default=3, help="how many times each file is started")
    parser.add_argument("--profile", action="store_true", help="show where each file spends its time, and nothing else")
    arguments = parser.parse_args()
    if importlib.util.find_spec("tf2onnx") is None:
        parser.error("tf2onnx is not installed; install graphferry with its 'benchmarks' extra")

    arguments.work.mkdir(parents=True, exist_ok=True)
    with closing(Bench(arguments.work, arguments.models, arguments.threads, arguments.launches)) as bench:
        run = Run(bench, arguments.k)
        if arguments.profile:
            print_profiles(run)
            return
        for part in arguments.part or PARTS:
            PARTS[part](run)
    if run.loads:
        print_loading(run)
    if arguments.chart:
        arguments.chart.write_text(chart.draw(run.requests), encoding="utf-8")


if __name__ == "__main__":
    main()
