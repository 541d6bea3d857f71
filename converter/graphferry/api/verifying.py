"""`verify`, and converting with --verify."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from graphferry.api.conversion import Conversion, open_program
from graphferry.api.recorded_flags import with_recorded_flags
from graphferry.formats.metadata import Metadata
from graphferry.frontends.base import Program
from graphferry.runtime.loading import find_device
from graphferry.support.diagnostics import warn
from graphferry.support.errors import InputError
from graphferry.support.options import PathLike, Sample, SaveOptions, SourceOptions, VerifyOptions, take_options
from graphferry.support.staging import staged
from graphferry.targets import TARGETS, target_of
from graphferry.targets.base import Target
from graphferry.targets.overwriting import File, output_files, refuse_overwriting, source_files
from graphferry.verification.recording import record as recording
from graphferry.verification.report.findings import Report
from graphferry.verification.run import verify_files


def _data_files(options: VerifyOptions) -> list[File]:
    return [File(Path(each), "a file of data") for each in options.samples or () if not isinstance(each, Mapping)]


def _protect_inputs(sources: Sequence[Path], converted: Sequence[Path], options: VerifyOptions) -> None:
    written = [File(Path(options.report), "the report")] if options.report else []
    if options.junit:
        written.append(File(Path(options.junit), "the JUnit report"))
    if options.record:
        recording.refuse_foreign_folder(Path(options.record))
        written += recording.recorded_files(Path(options.record), converted)
    if written:
        models = [File(file, "a file to verify") for path in converted for file in recording.converted_files(path)]
        refuse_overwriting(written, [*source_files(sources), *models, *_data_files(options)])


def _targets_on(device: str) -> list[Target]:
    targets, missing = [], []
    for target in TARGETS.values():
        try:
            find_device(target, device)
            targets.append(target)
        except InputError as error:
            missing.append(error)
    if not targets:
        raise missing[0]
    for each in missing:
        warn(f"one target is not verified: {each.cause}")
    return targets


def verify(
    source: Any,
    converted: PathLike | Sequence[PathLike] | None = None,
    data: Sample | Sequence[Sample] | None = None,
    **flags: Any,
) -> Report:
    """Compare converted files, from any converter, with TensorFlow. Given none, convert `source` to both targets.

    `data` is a dict of arrays or a file of requests, or a list of them; without it, valid inputs are made from `seed`.
    The keywords are the flags of `graphferry verify`, with underscores.
    A difference makes `ok` false. An error is raised only where nothing can be compared.
    """
    reading, writing = take_options(SourceOptions, flags), take_options(SaveOptions, flags)
    options = VerifyOptions(data=data, **flags)
    paths = [Path(converted)] if isinstance(converted, str | os.PathLike) else list(map(Path, converted or ()))
    for path in paths:
        target_of(path)
    title = str(source) if isinstance(source, str | os.PathLike) else None

    def open_as_converted(files: Mapping[Path, Metadata]) -> Program:
        program = open_program(source, with_recorded_flags(reading, files))
        _protect_inputs(program.files, paths, options)
        return program

    if paths:
        _protect_inputs((), paths, options)  # the source's files are known only once these have been loaded
        return verify_files(title, open_as_converted, {path: str(path) for path in paths}, options)
    program = open_as_converted({})
    targets = _targets_on(options.device)
    if all(target.has_64_bits for target in targets):
        writing = replace(writing, split64=None)
    with tempfile.TemporaryDirectory(prefix="graphferry-") as folder:
        paths = [Path(folder, f"{recording.OWN_STEM}{target.suffix}") for target in targets]
        Conversion(program, reading).save(paths, writing)
        return verify_files(title, lambda _: program, {path: path.name for path in paths}, options)


class _KeepEarlierFiles(Exception):
    """Leaves `staged` without writing."""


def save_verified(
    title: str, conversion: Conversion, paths: Sequence[Path], options: SaveOptions, data: Sequence[Sample] | None
) -> tuple[Report, bool]:
    """The report, and whether the files are written: if they differ from TensorFlow, they replace none."""
    comparing = VerifyOptions(data=data)
    refuse_overwriting(output_files(paths), _data_files(comparing))
    try:
        with staged() as place:
            conversion.write(paths, options, place)
            files = {place(path): str(path) for path in paths}
            report = verify_files(title, lambda _: conversion.program, files, comparing)
            if not report.ok and any(map(os.path.lexists, paths)):
                raise _KeepEarlierFiles
    except _KeepEarlierFiles:
        return report, False
    return report, True
