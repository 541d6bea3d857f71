"""Run a range of seeds: python -m layer_tests.programs 0 1000 > failures.log"""

import argparse
import os
import sys
import time
from contextlib import closing

from graphferry.targets import TARGETS

from .campaign import Campaign

parser = argparse.ArgumentParser(description="Print each distinct failure of some random programs, shrunk.")
parser.add_argument("first", type=int, help="the first seed")
parser.add_argument("end", type=int, nargs="?", help="the seed after the last (default: run one seed)")
parser.add_argument("--target", choices=list(TARGETS), help="default: both")
sweeps = parser.add_mutually_exclusive_group()
sweeps.add_argument("--int64", nargs="+", metavar="OP", help="run each seed on these ops alone, with int64 inputs")
sweeps.add_argument("--alone", nargs="+", metavar="OP", help="run each seed on these ops alone, with more requests")
options = parser.parse_args()

os.environ.setdefault("GRAPHFERRY_VERIFY_IR", "1")
start = time.monotonic()
with closing(Campaign([options.target] if options.target else list(TARGETS))) as campaign:
    try:
        seeds = range(options.first, options.first + 1 if options.end is None else options.end)
        sweep, ops = ("int64", options.int64) if options.int64 else ("alone", options.alone)
        for seed in [(sweep, op, number) for number in seeds for op in ops] if ops else seeds:
            for finding in campaign.run(seed):
                print(f"=== {finding.report}\n", flush=True)
    finally:
        print(f"=== After {time.monotonic() - start:.0f} s: {campaign.summary()}")
sys.exit(1 if campaign.findings else 0)
