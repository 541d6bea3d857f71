"""From what `--data` names to requests."""

from __future__ import annotations

import gzip
import zlib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from graphferry.support.errors import InputError
from graphferry.support.options import Sample
from graphferry.verification.data.requests import Records, Request
from graphferry.verification.data.rest import read_bodies
from graphferry.verification.data.tfrecords import read_records, starts_with_a_record
from graphferry.verification.npz import read_npz

MOST_BYTES = 2**30  # of a file, once it is unpacked; all of it is compared, and held in memory
_JSON = (".json", ".jsonl", ".ndjson")
_IMAGES = (".jpg", ".jpeg", ".png", ".gif", ".bmp")
_WARM_UP = Path("assets.extra", "tf_serving_warmup_requests")
_NPZ_ADVICE = (
    "write it with numpy.savez(file, name=array, ...), with text as str arrays and not as objects; "
    'give serialized Examples and other bytes in a .tfrecord file, or in a .json file as {"b64": ...}'
)


def _content(path: Path) -> bytes:
    is_packed = path.suffix.lower() == ".gz"
    try:
        with (gzip.open if is_packed else open)(path, "rb") as file:
            data: bytes | None = file.read(MOST_BYTES + 1) if path.stat().st_size <= MOST_BYTES else None
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}.") from error
    if data is None or len(data) > MOST_BYTES:
        raise InputError(f"{path} is larger than 1 GiB, the limit for a file of requests.", advice="give a part of it")
    return data


def _requests_in(path: Path) -> Iterable[Request]:
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix == ".npz" or (data := _content(path)).startswith(b"PK\3\4"):
        return [Request(str(path), read_npz(path, _NPZ_ADVICE))]
    if not data:
        return []
    if suffix in _JSON:
        return read_bodies(str(path), data)
    if suffix in _IMAGES:
        return [Request(str(path), Records([data]))]
    if starts_with_a_record(data):
        return read_records(str(path), data)
    advice = "give a .npz, .json, .jsonl or .tfrecord file, or an image; the name of a gzip file ends in .gz"
    raise InputError(f"{path} is no TFRecord file, and its name is not that of another kind.", advice=advice)


def read_requests(samples: Sequence[Sample]) -> list[Request]:
    if not samples:
        raise InputError("the list of data is empty, so nothing would be compared.")
    requests = []
    for number, sample in enumerate(samples, 1):
        own = [Request(f"sample {number}", sample)] if isinstance(sample, Mapping) else list(_requests_in(Path(sample)))
        if not own:
            raise InputError(f"{sample} holds no request, so nothing would be compared.")
        requests += own
    return requests


def warm_up_file(model_files: Sequence[Path]) -> Path | None:
    """Where TensorFlow Serving looks for a SavedModel's own requests."""
    places = (file.parent / _WARM_UP for file in model_files if file.stem == "saved_model")
    return next(filter(Path.is_file, places), None)
