"""The commands. Each imports what it needs when it runs, so that --help is instant."""

from __future__ import annotations

import json
import sys
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from graphferry.cli import options
from graphferry.cli.console import byte_count, command, show, table
from graphferry.cli.options import MODEL_HELP, PATH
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
@options.interface
@options.writing
@options.as_json
def convert(
    model: Path,
    output: Sequence[Path],
    verify: bool,
    inputs: Sequence[str],
    outputs: Sequence[str],
    signature: str | None,
    tags: str | None,
    freeze: Sequence[str],
    state: bool,
    allow_random: bool,
    custom_ops: Path | None,
    split64: Sequence[str],
    allow_float32: bool,
    opset: int,
    fp16: bool,
    int8_tables: bool,
    rename: Sequence[str],
    channels_first: Sequence[str],
    check_output: bool,
    no_index_checks: bool,
    as_json: bool,
) -> None:
    """Write a model as ONNX and OpenVINO IR."""
    with command(as_json):
        from graphferry.api.model import Conversion
        from graphferry.cli.features import feature_lines
        from graphferry.cli.files import default_outputs, describe_written
        from graphferry.frontends.tensorflow.importing import import_tensorflow
        from graphferry.frontends.tensorflow.preparing.interface import (
            choose_interface,
            split_names,
            warn_of_other_signatures,
        )
        from graphferry.frontends.tensorflow.reading.opening import open_source
        from graphferry.targets import OPENVINO, target_of
        from graphferry.targets.base import SaveOptions
        from graphferry.targets.openvino import COMPILE_SETTINGS
        from graphferry.targets.overwriting import output_files, refuse_overwriting, source_files

        paths = list(dict.fromkeys(output or default_outputs(model)))
        for path in paths:
            target_of(path)
        source = open_source(model, split_names(tags) or None, custom_ops)
        refuse_overwriting(output_files(paths), source_files(source.files))
        interface = choose_interface(
            source, inputs, outputs, signature, freeze=freeze, state=state, allow_random=allow_random
        )
        warn_of_other_signatures(source, interface, signature)
        conversion = Conversion(source, interface, index_checks=not no_index_checks)
        writing = SaveOptions(opset, fp16, split64, check_output, int8_tables, rename, channels_first, allow_float32)
        report = None
        if verify:
            import_tensorflow("--verify")
            from graphferry.verification.run import save_verified

            report, is_written = save_verified(str(model), conversion, paths, writing)
            if not is_written:
                lines = [*str(report).splitlines(), "nothing is written, so that the earlier files stay"]
                show(lines, {"ok": False, "written": [], "verification": report.to_dict()}, as_json)
                sys.exit(1)
        else:
            conversion.save(paths, writing)
        written = [describe_written(path) for path in paths]
        lines = [f"wrote {' and '.join(file['files'])} ({byte_count(file['bytes'])})" for file in written]
        facts: dict[str, Any] = {"ok": True, "written": written}
        if OPENVINO in map(target_of, paths):
            lines.append(f"under plain OpenVINO, compile with {json.dumps(COMPILE_SETTINGS)}")
        if conversion.metadata.examples:
            lines += feature_lines(conversion.metadata)
            facts["inputs"] = [asdict(port) for port in conversion.metadata.inputs]
        if report is not None:
            lines += str(report).splitlines()
            facts.update(ok=report.ok, verification=report.to_dict())
    show(lines, facts, as_json)
    sys.exit(0 if facts["ok"] else 1)


@app.command(epilog=MODEL_HELP)
@options.model
@click.argument("converted", nargs=-1, type=PATH)
@click.option("--data", multiple=True, type=PATH, help="A .npz file of inputs, used in place of made ones.")
@options.device
@click.option("--rtol", type=float, help="The relative tolerance for floats; by default that of their precision.")
@click.option("--atol", type=float, help="The absolute tolerance for floats; by default it follows the output.")
@click.option("--seed", default=0, help="The seed of the made inputs.")
@click.option("--report", type=PATH, help="Write the findings to this HTML page.")
@click.option("--record", type=PATH, help="Keep the models, inputs and answers in this folder, for replay.")
@options.interface
@options.writing
@options.as_json
def verify(
    model: Path, converted: Sequence[Path], data: Sequence[Path], no_index_checks: bool, as_json: bool, **flags: Any
) -> None:
    """Compare converted models with TensorFlow, which runs MODEL.

    CONVERTED are .onnx and .xml files from any converter. Given none, MODEL is converted to both.
    """
    with command(as_json):
        from graphferry.verification.run import verify

        report = verify(model, converted, data or None, index_checks=not no_index_checks, **flags)
    show(str(report).splitlines(), report.to_dict(), as_json)
    sys.exit(0 if report.ok else 1)


@app.command()
@click.argument("folder", metavar="DIR", type=PATH)
@click.argument("files", metavar="[FILE]...", nargs=-1, type=PATH)
@options.device
@options.as_json
def replay(folder: Path, files: Sequence[Path], device: str, as_json: bool) -> None:
    """Check a recorded case, or a folder of them, without TensorFlow.

    Each FILE, a .onnx or .xml file, is held to the case in place of the recorded ones.
    """
    with command(as_json):
        from graphferry.verification.recording.replay import replay

        found = replay(folder, device, files)
    show(found.lines(), found.to_dict(), as_json)
    sys.exit(0 if found.ok else 1)


@app.command(epilog=MODEL_HELP)
@options.model
@click.option("--nodes", is_flag=True, help="List the nodes too, with the names that --inputs and --outputs take.")
@options.interface
@options.as_json
def inspect(model: Path, as_json: bool, **flags: Any) -> None:
    """Show a model's interface, weights and ops, and what each target cannot take."""
    with command(as_json):
        from graphferry.api.inspection import inspect_model
        from graphferry.cli.listings import inspection_lines

        found = inspect_model(model, **flags)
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
    from graphferry.frontends.tensorflow.importing import silenced
    from graphferry.runtime.loading import devices_of
    from graphferry.targets import TARGETS

    with silenced():
        found = [device for target in TARGETS.values() for device in devices_of(target)]
    rows = [(device.target, device.kind, device.name or f"missing: {device.advice}") for device in found]
    show(table(rows), {"devices": [{**asdict(d), "available": d.name is not None} for d in found]}, as_json)
