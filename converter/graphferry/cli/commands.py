"""The commands. Each imports what it needs when it runs, so that --help is instant."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from graphferry._version import __version__
from graphferry.cli import options as o
from graphferry.cli.console import byte_count, command, show, table

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"graphferry {__version__}")
        raise typer.Exit


@app.callback()
def _about(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Convert TensorFlow graphs to ONNX and OpenVINO IR: TensorFlow's answer, or an error that says why not.

    Exit status: 0 done; 1 the model cannot be converted, or results differ; 2 wrong usage or unreadable input.
    """


@app.command()
def convert(
    model: o.ModelPath,
    output: Annotated[
        list[Path] | None,
        typer.Option("-o", "--output", help="A .onnx or .xml file to write; by default both, named after MODEL."),
    ] = None,
    verify: Annotated[bool, typer.Option("--verify", help="Then compare the files with TensorFlow.")] = False,
    inputs: o.Inputs = None,
    outputs: o.Outputs = None,
    signature: o.Signature = None,
    tags: o.Tags = None,
    opset: o.Opset = 18,
    fp16: o.Fp16 = False,
    split64: o.Split64 = None,
    no_index_checks: o.NoIndexChecks = False,
    as_json: o.Json = False,
) -> None:
    """Write a model as ONNX and OpenVINO IR."""
    with command(as_json):
        from graphferry.cli.files import default_outputs, describe_written
        from graphferry.metadata import target_of
        from graphferry.model import Conversion, SaveOptions
        from graphferry.readers.interface import choose_interface, split_names
        from graphferry.readers.opening import open_source
        from graphferry.tensorflow_import import import_tensorflow

        paths = list(dict.fromkeys(output or default_outputs(model)))
        for path in paths:
            target_of(path)
        source = open_source(model, split_names(tags) or None)
        interface = choose_interface(source, inputs, outputs, signature)
        conversion = Conversion(source, interface, index_checks=not no_index_checks)
        if verify:
            import_tensorflow("--verify")
        conversion.save(paths, SaveOptions(opset, fp16, split64 or ()))
        written = [describe_written(path) for path in paths]
        lines = [f"wrote {' and '.join(file['files'])} ({byte_count(file['bytes'])})" for file in written]
        facts: dict[str, Any] = {"ok": True, "written": written}
        if verify:
            from graphferry.verification.api import Request, verify_files

            if not as_json:
                show(lines, facts, as_json)
            report = verify_files(str(model), source, interface, paths, Request())
            lines = str(report).splitlines()
            facts.update(ok=report.ok, verification=report.to_dict())
    show(lines, facts, as_json)
    raise typer.Exit(0 if facts["ok"] else 1)


@app.command()
def verify(
    model: o.ModelPath,
    converted: Annotated[
        list[Path] | None,
        typer.Argument(help=".onnx and .xml files from any converter; by default MODEL is converted to both."),
    ] = None,
    data: Annotated[
        list[Path] | None, typer.Option("--data", help="A .npz file of inputs, used in place of made-up ones.")
    ] = None,
    device: o.Device = "cpu",
    rtol: Annotated[float | None, typer.Option(help="Relative tolerance for floats; by default by type.")] = None,
    atol: Annotated[float | None, typer.Option(help="Absolute tolerance for floats; by default by type.")] = None,
    seed: Annotated[int, typer.Option(help="The seed of the made-up inputs.")] = 0,
    report: Annotated[Path | None, typer.Option(help="Write the findings as one HTML page.")] = None,
    record: Annotated[Path | None, typer.Option(help="Keep models, inputs and answers here, for replay.")] = None,
    inputs: o.Inputs = None,
    outputs: o.Outputs = None,
    signature: o.Signature = None,
    tags: o.Tags = None,
    opset: o.Opset = 18,
    fp16: o.Fp16 = False,
    split64: o.Split64 = None,
    no_index_checks: o.NoIndexChecks = False,
    as_json: o.Json = False,
) -> None:
    """Compare converted models with TensorFlow, which runs MODEL."""
    with command(as_json):
        from graphferry.verification.api import verify

        found = verify(
            model, converted, data or None, device=device, rtol=rtol, atol=atol, seed=seed, report=report,
            record=record, inputs=inputs, outputs=outputs, signature=signature, tags=tags, opset=opset, fp16=fp16,
            split64=split64 or (), index_checks=not no_index_checks,
        )  # fmt: skip
    show(str(found).splitlines(), found.to_dict(), as_json)
    raise typer.Exit(0 if found.ok else 1)


@app.command()
def replay(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A recorded case, or a folder of them.")],
    device: o.Device = "cpu",
    as_json: o.Json = False,
) -> None:
    """Check recorded cases on this machine, without TensorFlow."""
    with command(as_json):
        from graphferry.verification.replaying import replay

        found = replay(folder, device)
    show(found.lines(), found.to_dict(), as_json)
    raise typer.Exit(0 if found.ok else 1)


@app.command()
def inspect(
    model: o.ModelPath,
    inputs: o.Inputs = None,
    outputs: o.Outputs = None,
    signature: o.Signature = None,
    tags: o.Tags = None,
    split64: o.Split64 = None,
    as_json: o.Json = False,
) -> None:
    """Show a model's interface, weights and ops, and what each target cannot take."""
    with command(as_json):
        from graphferry.cli.listings import survey_lines
        from graphferry.survey import survey

        found = survey(model, inputs, outputs, signature, tags, split64 or ())
    show(survey_lines(found), asdict(found), as_json)


@app.command()
def ops(
    markdown: Annotated[bool, typer.Option("--markdown", help="Print the page that the docs hold.")] = False,
    as_json: o.Json = False,
) -> None:
    """List the TensorFlow ops that can be converted."""
    with command(as_json):
        from graphferry.cli.listings import ops_lines, ops_page
        from graphferry.survey import supported_ops

        families = supported_ops()
    facts = {"ops": sorted(op for members in families.values() for op in members), "families": families}
    show((ops_page if markdown else ops_lines)(families), facts, as_json)


@app.command()
def devices(as_json: o.Json = False) -> None:
    """List where models can run here, and how to get the rest."""
    with command(as_json):
        from graphferry.runtimes.loading import RUNTIME_NAMES, devices_of
        from graphferry.tensorflow_import import silenced

        with silenced():
            found = [device for target in RUNTIME_NAMES for device in devices_of(target)]
    rows = [(device.target, device.kind, device.name or f"missing: {device.advice}") for device in found]
    show(table(rows), {"devices": [{**asdict(d), "available": d.name is not None} for d in found]}, as_json)
