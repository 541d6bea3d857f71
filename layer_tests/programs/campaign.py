"""Run many seeds, and report each distinct failure once. TensorFlow runs in a child process, as it can crash too."""

import os
import re
from collections import Counter
from dataclasses import dataclass, field, replace

from graphferry.support.errors import Crash
from graphferry.support.isolation import Worker
from graphferry.targets import TARGETS


@dataclass
class Finding:
    key: tuple  # findings with the same key are taken for one fault
    report: str
    seeds: list = field(default_factory=list)


def _draw(seed):
    """A seed is a number, or the name of a sweep, an op and a number."""
    from .generator import SWEEPS, generate

    if not isinstance(seed, int):
        sweep, op, number = seed
        return SWEEPS[sweep](op, number)
    if not (drawn := generate(seed)):
        return None
    program, built = drawn
    return replace(program, check_output=seed % 4 == 3, skip_pass="all" if seed % 5 == 4 else None), built


def _examine(seed, targets):
    from .judge import judge

    return judge(*drawn, targets) if (drawn := _draw(seed)) else None


def _describe(seed, failure, shrinks):
    from .shrinker import shrink

    program, _ = _draw(seed)
    if shrinks:
        program, failure = shrink(program, failure)
    calls = " ".join(statement.expression for statement in program.statements)
    ops = sorted(set(re.findall(r"(?:ops|tf)\.(\w+)\(", calls)) - {"constant"})
    arguments = seed if isinstance(seed, int) else f"{seed[2]} --{seed[0]} {seed[1]}"
    lines = [
        f"{failure.target}, {failure.kind}: {failure.detail}",
        f"seed:   {seed}",
        f"repeat: python -m layer_tests.programs {arguments} --target {failure.target}",
        program.source(TARGETS[failure.target].suffix),
    ]
    return Finding((failure.target, failure.kind, *ops), "\n".join(lines))


class Campaign:
    def __init__(self, targets=tuple(TARGETS)):
        self._targets, self._tensorflow = targets, Worker()
        self.findings, self.tally = {}, Counter()
        self.lost = []  # the seeds on which TensorFlow itself crashed

    def call(self, function, *arguments):
        # oneDNN's kernels differ from TensorFlow's own on empty tensors and NaN, and only some CPUs get them.
        self._tensorflow.call(os.putenv, "TF_ENABLE_ONEDNN_OPTS", "0")
        return self._tensorflow.call(function, *arguments)

    def run(self, seed):
        """The findings of this seed that are new."""
        try:
            failures, tally = self.call(_examine, seed, self._targets) or ([], None)
            self.tally.update(tally, programs=tally is not None)
            findings = [self._shrunk(seed, failure) for failure in failures]
        except Crash:
            self.lost.append(seed)
            return []
        except RuntimeError as error:
            findings = [Finding(("the test is at fault", str(error).splitlines()[-1]), f"seed {seed}: {error}")]
        new = [finding for finding in findings if finding.key not in self.findings]
        for finding in findings:
            self.findings.setdefault(finding.key, finding).seeds.append(seed)
        return new

    def _shrunk(self, seed, failure):
        try:
            return self.call(_describe, seed, failure, True)
        except Crash:
            return self.call(_describe, seed, failure, False)

    def summary(self):
        lines = [", ".join(f"{count} {what}" for what, count in self.tally.items())]
        lines += [f"{' '.join(key)}: seeds {finding.seeds}" for key, finding in sorted(self.findings.items())]
        return "\n".join([*lines, f"TensorFlow crashed on seeds {self.lost}"] if self.lost else lines)

    def close(self):
        self._tensorflow.close()
