"""Tell the user of every op that cannot be converted, at once, and what to do about it."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from graphferry.errors import ConversionError, InputError
from graphferry.readers import limits
from graphferry.readers.functions import Library, functions_named
from graphferry.readers.graph import WRITERS, SourceNode
from graphferry.translators.registry import initializers, translators

_ADVICE = {
    r"Fingerprint": "use tf.strings.to_hash_bucket_fast, or hash before the model and cut there with --inputs",
    r"(Ref)?(Switch|Merge|Enter|Exit|NextIteration)|LoopCond|TensorArray.*": (
        "this is TensorFlow 1 control flow; export again after tf.compat.v1.enable_control_flow_v2(), "
        "or freeze with lower_control_flow=False"
    ),
    WRITERS.pattern: "it changes a variable or table while serving; export a function that only reads them",
    r".*Random.*|TruncatedNormal|Multinomial": (
        "random numbers cannot match; export with training=False, and with the weights in a checkpoint"
    ),
    r"(Save|Restore)(V2|Slices?)?|(Read|Write)File": "it uses files while serving; do that outside the model",
    r"XlaCallModule": "it holds StableHLO, not TensorFlow ops; export from TensorFlow itself, or Keras on that backend",
    r"AnonymousMutable.*": "TensorFlow serves such a table empty; make it without experimental_is_anonymous",
    r"(Eager)?PyFunc.*": "it calls Python; write that step with TensorFlow ops",
    r"StringFormat": "write it with tf.as_string and tf.strings.join",
    r"Unicode.*|.*Tokenize.*": "tokenize before the model and cut there with --inputs",
    r"RaggedTensor(From|To)Variant": "this maps over ragged rows; use ragged ops, or pad the rows with to_tensor()",
    r"Parse(Single)?Example(V2)?": (
        "it converts where it parses an input that nothing else reads, with constant keys and defaults; "
        "call tf.io.parse_example on the whole batch, or cut behind it with --inputs"
    ),
    r"Parse(Single)?SequenceExample.*|Decode.*": "parse before the model and cut there with --inputs",
}


def reachable(nodes: Iterable[SourceNode], library: Library) -> Iterator[SourceNode]:
    """The nodes, and those of the branches and loops among them."""
    pending, seen = [(nodes, 0)], set()
    for group, depth in pending:
        for node in group:
            yield node
            for reference in functions_named(node.attrs) if node.op in translators() else ():
                if depth >= limits.CONTROL_FLOW_DEPTH:
                    raise InputError(f"control flow is nested more than {limits.CONTROL_FLOW_DEPTH} deep.", node.name)
                if reference.name not in seen:
                    seen.add(reference.name)
                    body = library.body(reference, node.name)
                    roots = [*(t.node for t in body.results if t not in body.parameters), *body.effects]
                    pending.append((body.graph.needed(roots, set(body.parameters)), depth + 1))


def refuse_unsupported(nodes: Iterable[SourceNode], library: Library) -> None:
    missing: dict[str, list[str]] = defaultdict(list)
    for node in reachable(nodes, library):
        if node.op not in translators():
            missing[node.op].append(node.name)
        elif (filler := node.initializer) and not filler.inputs:
            raise ConversionError(
                f"the model's init op does more to '{node.name}' than fill it: it runs {filler.op} on it.",
                filler.name,
                "set the value before exporting, so that the checkpoint holds it",
            )
        elif filler and filler.op not in initializers():
            missing[filler.op].append(filler.name)
    if not missing:
        return
    lines = []
    for op, names in sorted(missing.items()):
        advice = next((text for pattern, text in _ADVICE.items() if re.fullmatch(pattern, op)), None)
        more = f" and {len(names) - 1} more" if len(names) > 1 else ""
        lines.append(f"{op} at node {names[0]}{more}" + (f": {advice}" if advice else ""))
    raise ConversionError(
        f"{len(missing)} ops are not supported:" if len(missing) > 1 else "an op is not supported:",
        advice="cut them off with --inputs or --outputs; graphferry ops lists what is supported",
        details=lines,
    )
