"""Findings as JUnit XML, which CI systems show: one test case for each file."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement

from graphferry.support.errors import printable
from graphferry.support.staging import staged
from graphferry.verification.report.findings import ModelFinding


def write_junit(
    path: Path, command: str, models: Sequence[ModelFinding], skipped: Sequence[Mapping[str, str]] = ()
) -> None:
    name, root = f"graphferry {command}", Element("testsuites")
    counts = {"tests": len(models) + len(skipped), "failures": sum(not m.ok for m in models), "skipped": len(skipped)}
    suite = SubElement(root, "testsuite", {key: str(count) for key, count in counts.items()}, name=name, errors="0")
    # XML cannot hold control characters, which a model's names may have.
    for model in models:
        case = SubElement(suite, "testcase", classname=name, name=printable(model.file))
        if model.ok:
            details = SubElement(case, "system-out")
        else:
            details = SubElement(case, "failure", message="it does not match its source")
        details.text = "\n".join(map(printable, model.lines()))
    for each in skipped:
        case = SubElement(suite, "testcase", classname=name, name=printable(each["file"]))
        SubElement(case, "skipped", message=printable(each["reason"]))
    with staged() as place:
        ElementTree(root).write(place(path), encoding="utf-8", xml_declaration=True)
