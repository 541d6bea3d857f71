"""The ops that a model holds, and what to say of those that cannot be converted."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from graphferry.frontends.tensorflow.reading import limits
from graphferry.frontends.tensorflow.reading.functions import Library, functions_named
from graphferry.frontends.tensorflow.reading.graph import SourceNode
from graphferry.frontends.tensorflow.registry import (
    OPS,
    is_writer,
)
from graphferry.support.errors import InputError

_ADVICE = {
    r"Fingerprint": "use tf.strings.to_hash_bucket_fast, or hash before the model",
    r"(Ref)?(Switch|Merge|Enter|Exit|NextIteration)|LoopCond|_SwitchN|TensorArray(?!.*V3).*|TensorArrayGrad.*": (
        "this TensorFlow 1 control flow is no plain branch or loop; "
        "export again after tf.compat.v1.enable_control_flow_v2(), or freeze with lower_control_flow=False"
    ),
    r"LookupTable(Insert|Remove|Import).*": "it changes a table that an output reads; fill the table before exporting",
    r".*Random.*": "only uniform, normal, truncated normal and multinomial numbers can be drawn",
    r"(Save|Restore)(V2|Slices?)?|(Read|Write)File": "it uses files while serving; do that outside the model",
    r"Xla.*": "export the model again with a current JAX, whose native serialization is supported",
    r"AnonymousMutable.*": "TensorFlow serves such a table empty; make it without experimental_is_anonymous",
    r"(Eager)?PyFunc.*": "it calls Python; write that step with TensorFlow ops",
    r"CTCBeamSearchDecoder": "TensorFlow's heap decides between equal beams; decode after the model, or greedily",
    r"DecodeAndCropJpeg|ExtractJpegShape": "call tf.io.decode_jpeg, and then crop or measure its result",
    r"Decode(WebP|Jxl)": "decode the images before the model",
    r"StringFormat": "write it with tf.as_string and tf.strings.join",
    r"Unicode.*|.*Tokenize.*": "tokenize before the model",
    r"ParseSingleSequenceExample": "export the model again with TensorFlow 2, which writes a newer op",
    r"Decode.*": "parse before the model",
}


def reachable(nodes: Iterable[SourceNode], library: Library) -> Iterator[SourceNode]:
    """The nodes, and those of the branches and loops among them."""
    pending, seen = [(nodes, 0)], set()
    for group, depth in pending:
        for node in group:
            yield node
            for reference in functions_named(node.attrs) if OPS.find(node.op) else ():
                if depth >= limits.CONTROL_FLOW_DEPTH:
                    raise InputError(f"control flow is nested more than {limits.CONTROL_FLOW_DEPTH} deep.", node.name)
                if reference.name not in seen:
                    seen.add(reference.name)
                    body = library.body(reference, node.name)
                    roots = [*(t.node for t in body.results if t not in body.parameters), *body.effects]
                    pending.append((body.graph.needed(roots, set(body.parameters)), depth + 1))


def hint_for(op: str) -> str | None:
    if OPS.find(op) and is_writer(op):
        return "its variable is made or chosen inside a branch or loop; make it outside, and write it by name"
    if is_writer(op) and not op.startswith("LookupTable"):
        return "it changes a variable that an output reads; write that step with assign"
    return next((text for pattern, text in _ADVICE.items() if re.fullmatch(pattern, op)), None)
