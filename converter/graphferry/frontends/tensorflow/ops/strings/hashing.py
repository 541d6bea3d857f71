"""Strings to buckets."""

from __future__ import annotations

from collections.abc import Sequence

from graphferry.frontends.tensorflow.registry import translates
from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.primitives.strings import Algorithm, hash_strings
from graphferry.oplib.hashes.words import FEW_BUCKETS, bucket
from graphferry.support.errors import InvalidGraphError


def _to_buckets(strings: Value, buckets: int, algorithm: Algorithm, key: Sequence[int] = ()) -> Value:
    few = buckets <= FEW_BUCKETS
    hashes = hash_strings(p.flatten(strings), algorithm=algorithm, key=tuple(key), buckets=buckets if few else None)
    return p.reshape_like(hashes if few else bucket(hashes, buckets), strings)


@translates("StringToHashBucketFast")
def to_hash_bucket_fast(strings: Value, *, num_buckets: int) -> Value:
    return _to_buckets(strings, num_buckets, "farmhash")


@translates("StringToHashBucketStrong")
def to_hash_bucket_strong(strings: Value, *, num_buckets: int, key: list[int]) -> Value:
    if len(key) != 2:
        raise InvalidGraphError(f"the key must have 2 elements, but it has {len(key)}.")
    return _to_buckets(strings, num_buckets, "siphash", key)


@translates("StringToHashBucket")
def to_hash_bucket(strings: Value, *, num_buckets: int) -> Value:
    return _to_buckets(strings, num_buckets, "murmur")
