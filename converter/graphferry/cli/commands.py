"""The commands. Each imports what it needs when it runs, so that --help is instant."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from graphferry.cli import options
from graphferry.cli.console import command, show, table
from graphferry.cli.options import MODEL_HELP, PATH, flags_of
from graphferry.support.errors import InputError
from graphferry.support.options import SaveOptions, SourceOptions, VerifyOptions, take_options
from graphferry.support.version import __version__


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})
@click.version_option(__version__, message="graphferry %(version)s")
def app() -> None:
    """Convert TensorFlow graphs to ONNX and OpenVINO IR: TensorFlow's answer, or an error that says why not.

    Exit status: 0 done; 1 the model cannot be converted, or results differ; 2 wrong usage or unreadable input.
    """


@app.command(epilog=MODEL_HELP)
@options.model
@click.option("-o", "--output", multiple=True, type=PATH, help="A .onnx or .xml file; by default both, named as MODEL.")
@click.option("--verify", is_flag=True, help="Then compare the files with TensorFlow.")
@flags_of(VerifyOptions, "data")
@flags_of(SourceOptions)
@flags_of(SaveOptions)
@options.as_json
def convert(
    model: Path, output: Sequence[Path], verify: bool, data: Sequence[Path] | None, as_json: bool, **flags: Any
) -> None:
    """Write a model as ONNX and OpenVINO IR."""
    with command(as_json, logs_progress=verify) as warnings:
        from graphferry.api.conversion import convert_for
        from graphferry.cli.written import default_outputs, what_was_written

        if data and not verify:
            raise InputError("--data is for comparing the files with their source.", advice="add --verify")
        paths = list(dict.fromkeys(output or default_outputs(model)))
        conversion = convert_for(paths, model, take_options(SourceOptions, flags))
        report, is_written = None, True
        if verify:
            from graphferry.api.verifying import save_verified

            report, is_written = save_verified(str(model), conversion, paths, SaveOptions(**flags), data)
        else:
            conversion.save(paths, SaveOptions(**flags))
        lines, facts = what_was_written(paths if is_written else [], conversion)
        if report is not None:
            lines += [line for line in str(report).splitlines() if line.removeprefix("warning: ") not in lines]
            facts.update(ok=report.ok, verification=report.to_dict())
    show(lines, {**facts, "warnings": warnings}, as_json)
    sys.exit(0 if facts["ok"] else 1)


@app.command(epilog=MODEL_HELP)
@options.model
@click.argument("converted", nargs=-1, type=PATH)
@flags_of(VerifyOptions)
@flags_of(SourceOptions)
@flags_of(SaveOptions)
@options.as_json
def verify(model: Path, converted: Sequence[Path], as_json: bool, **flags: Any) -> None:
    """Compare converted models with TensorFlow, which runs MODEL.

    CONVERTED are .onnx and .xml files from any converter. Given none, MODEL is converted to both.
    """
    with command(as_json, logs_progress=True):
        from graphferry.api.verifying import verify

        report = verify(model, converted, **flags)
    show(str(report).splitlines(), report.to_dict(), as_json)
    sys.exit(0 if report.ok else 1)


@app.command()
@click.argument("folder", metavar="DIR", type=PATH)
@click.argument("files", metavar="[FILE]...", nargs=-1, type=PATH)
@flags_of(VerifyOptions, "device", "junit")
@options.as_json
def replay(folder: Path, files: Sequence[Path], device: str, junit: Path | None, as_json: bool) -> None:
    """Check a recorded case, or a folder of them, without TensorFlow.

    Each FILE, a .onnx or .xml file, is held to the case in place of the recorded ones.
    """
    with command(as_json):
        from graphferry.verification.recording.replay import replay

        found = replay(folder, device, files, junit)
    show(found.lines(), found.to_dict(), as_json)
    sys.exit(0 if found.ok else 1)


@app.command(epilog=MODEL_HELP)
@options.model
@click.option("--nodes", is_flag=True, help="List the nodes too, with the names that --inputs and --outputs take.")
@flags_of(SourceOptions)
@flags_of(SaveOptions)
@options.as_json
def inspect(model: Path, nodes: bool, as_json: bool, **flags: Any) -> None:
    """Show a model's interface, weights and ops, and what each target cannot take."""
    with command(as_json):
        from graphferry.api.inspection import inspect_model
        from graphferry.cli.listings import inspection_lines

        reading = take_options(SourceOptions, flags)
        found = inspect_model(model, reading, SaveOptions(**flags), list_nodes=nodes)
    show(inspection_lines(found), asdict(found), as_json)


@app.command()
@click.option("--markdown", is_flag=True, help="Print the page that the docs hold.")
@options.as_json
def ops(markdown: bool, as_json: bool) -> None:
    """List the TensorFlow ops that can be converted."""
    from graphferry.api.inspection import supported_ops
    from graphferry.cli.listings import ops_lines, ops_page

    families = supported_ops()
    facts = {"ops": sorted(op for members in families.values() for op in members), "families": families}
    show((ops_page if markdown else ops_lines)(families), facts, as_json)


@app.command()
@options.as_json
def devices(as_json: bool) -> None:
    """List where models can run here, and how to get the rest."""
    from graphferry.runtime.loading import devices_of
    from graphferry.support.silence import silenced
    from graphferry.targets import TARGETS

    with silenced():
        found = [device for target in TARGETS.values() for device in devices_of(target)]
    rows = [(device.target, device.kind, device.name or f"missing: {device.advice}") for device in found]
    show(table(rows), {"devices": [{**asdict(d), "available": d.name is not None} for d in found]}, as_json)
