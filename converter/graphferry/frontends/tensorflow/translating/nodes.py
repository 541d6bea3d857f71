"""Translate one node: by its translator, or as a write, a draw, a branch or a custom op."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from graphferry.frontends.registry import Effect, Translator
from graphferry.frontends.tensorflow.preparing.v1_frames import BACK_EDGES
from graphferry.frontends.tensorflow.reading import schema, state, tensors
from graphferry.frontends.tensorflow.reading.graph import (
    PLACEHOLDERS,
    PRINTERS,
    RUNS_BY_SWITCHES,
    SourceNode,
    Tensor,
)
from graphferry.frontends.tensorflow.registry import (
    INITIALIZERS,
    OPS,
    has_effect,
    is_writer,
    measures,
)
from graphferry.frontends.tensorflow.translating import binding, dropout
from graphferry.frontends.tensorflow.translating.blocked import Blocked, causes_of
from graphferry.frontends.tensorflow.translating.function import Function
from graphferry.frontends.tensorflow.translating.memory import Earlier, Handle
from graphferry.frontends.tensorflow.translating.walk import Walk, read
from graphferry.frontends.unforeseen import SURPRISES, unforeseen
from graphferry.ir import Value
from graphferry.ir.builder import originating
from graphferry.support.errors import ConversionError, InvalidGraphError

_SEEDED = ("StatelessRandomUniform", "StatelessRandomNormal")
_HANDS_ON = ("Identity", "IdentityN", "RefIdentity")


def translate_node(walk: Walk, node: SourceNode, known: dict[Tensor, Any], count: int) -> list[Any] | Blocked:
    """A node that is refused is blocked, so that it counts only if it is needed."""
    inputs: list[Any] = []
    outputs: list[Any] | Blocked
    try:
        with originating((walk.custom_path or [node])[0].name):
            taken = 0 if node.op in BACK_EDGES else PRINTERS.get(node.op)
            inputs = [read(known, tensor) for tensor in node.inputs[:taken]]
            is_custom = _is_custom(walk, node)
            outputs = _custom(walk, node, inputs, count) if is_custom else _translate(walk, node, inputs, known)
    except InvalidGraphError:
        raise
    except ConversionError as error:
        outputs = walk.because("error", node, error)
        if has_effect(node.op, Effect.CALLS) or node.op in PRINTERS or is_writer(node.op):
            walk.required.append(outputs)
    except SURPRISES as error:
        if not _takes_a_list_for_a_tensor(node):
            raise unforeseen(node.op, node.name, error) from error
        cause = f"{node.op} of a tensor list or another variant is not supported."
        outputs = walk.because("error", node, ConversionError(cause, node.name, "stack the list first"))
    if walk.has_writes and len(walk.path) == 1 and (node.op in state.VARIABLES or "Mutable" in node.op):
        return [walk.memory.open(node, outputs if isinstance(outputs, Blocked) else outputs[0])]
    return outputs


def _is_custom(walk: Walk, node: SourceNode) -> bool:
    """Inside the user's function for an op, that op is ours again."""
    return node.op in walk.source.custom_ops and all(outer.op != node.op for outer in walk.custom_path)


def _custom(walk: Walk, node: SourceNode, inputs: list[Any], count: int) -> list[Any] | Blocked:
    from graphferry.frontends.tensorflow.translating import custom  # which few models need

    inputs = [walk.memory.read(x) for x in inputs]
    if any(isinstance(x, Blocked) for x in inputs):
        return Blocked(*inputs)
    walk.custom_path.append(node)
    try:
        return Function(walk, custom.body_of(walk.source, node, inputs, count))(*inputs)
    finally:
        walk.custom_path.pop()


def _translate(walk: Walk, node: SourceNode, inputs: list[Any], known: dict[Tensor, Any]) -> Any:
    translator = OPS.find(node.op)
    if node.op in PLACEHOLDERS and len(walk.path) == 1:
        cause = f"a variable that the outputs read is computed from '{node.name}', which the cut leaves out."
        raise ConversionError(cause, advice=f"add {node.name} to --inputs")
    if node.op in _HANDS_ON and not all(isinstance(x, Value) for x in inputs):
        return inputs
    if translator and has_effect(node.op, Effect.CALLS):
        return _control_flow(walk, node, translator, inputs)
    if walk.has_writes and (is_writer(node.op) or (not translator and any(map(_is_resource, inputs)))):
        return _write(walk, node, translator, inputs)
    if walk.has_writes:
        inputs = [walk.memory.read(x) for x in inputs]
        if len(inputs) == 1 and isinstance(inputs[0], Earlier):
            if node.op == "ReadVariableOp":
                return inputs
            if measures(node.op) and (stand_in := inputs[0].of_its_shape()) is not None:
                inputs = [stand_in]
    if translator is None:
        own = walk.because("unsupported", node)
        if _may_have_effects(node):
            walk.loose.append(own)
        return Blocked(own, *inputs)
    if translator.effect is Effect.DRAWS:
        return _random(walk, node, translator, inputs)
    if node.op in PRINTERS:
        return _print(walk, node, translator, inputs)
    if translator.is_partial:
        found = _call(walk, translator, node, [None if isinstance(x, Blocked) else x for x in inputs])
        return [Blocked(*inputs) if x is None else x for x in found]
    if any(isinstance(x, Blocked) for x in inputs):
        folded = dropout.fold(node.op, inputs)
        walk.drops_everything |= dropout.keeps_nothing(node.op, folded)
        return Blocked(*inputs) if folded is None else [folded]
    results = _call(walk, translator, node, inputs)
    return _fill(walk, node, node.initializer, results, known) if node.initializer else results


def _call(walk: Walk, translator: Translator, node: SourceNode, inputs: Sequence[Any]) -> list[Any]:
    """A translator may return an error in place of a result; it is raised if that result is read."""
    keywords = binding.keyword_arguments(
        node, translator, lambda reference: Function(walk, walk.source.library.body(reference, node.name))
    )
    extras = (("node", node), ("source", walk.source), ("budget", walk.budget), ("stream", walk.streams))
    keywords.update({name: item for name, item in extras if name in translator.keywords})
    results = translator.function(*binding.positional_arguments(node, translator, inputs), **keywords)
    if not isinstance(results, list | tuple):
        return [] if results is None else [results]
    return [item for result in results for item in (result if isinstance(result, list) else [result])]


def _fill(walk: Walk, node: SourceNode, filler: SourceNode, empty: list[Any], known: dict[Tensor, Any]) -> Any:
    if not filler.inputs:
        raise ConversionError(
            f"the model's init op does more to '{node.name}' than fill it: it runs {filler.op} on it.",
            filler.name,
            "set the value before exporting, so that the checkpoint holds it",
        )
    if not (initializer := INITIALIZERS.find(filler.op)):
        return walk.because("unsupported", filler)
    contents = [read(known, tensor) for tensor in filler.inputs[1:]]
    contents = [x.saved if isinstance(x, Handle) else x for x in contents]
    if not (causes := causes_of(contents)):
        return _call(walk, initializer, filler, [*empty[:1], *contents])
    for cause in causes:
        if cause.kind in ("random", "earlier"):
            how = f"{cause.node.op} at node {cause.node.name}"
            advice = "convert the SavedModel, or a model with the weights in a checkpoint"
            raise ConversionError(f"its value is not in the graph, but comes from {how}.", advice=advice)
    return Blocked(*contents)


def _print(walk: Walk, node: SourceNode, translator: Translator, inputs: list[Any]) -> list[Any]:
    if node.op == "Assert" and (walk.open_conditions or any(isinstance(x, Blocked) for x in inputs)):
        if not (isinstance(ok := inputs[0], Value) and ok.const is not None and ok.const.all()):
            walk.required.append(Blocked(*walk.open_conditions, *inputs))
        return []
    result = translator.function(*inputs)
    return [] if result is None else [result]


def _is_a_function_of_its_seed(walk: Walk, node: SourceNode) -> bool:
    """XLA has a generator of its own, so a model with a compiled function may draw other numbers."""
    functions = walk.source.library.proto.function
    return node.op.startswith(_SEEDED) and not any(
        "_XlaMustCompile" in each.attr and each.attr["_XlaMustCompile"].b for each in functions
    )


def _random(walk: Walk, node: SourceNode, translator: Translator, inputs: list[Any]) -> Any:
    """Where the runtime's generator draws, seeds are not used, and neither is what they come from."""
    if _is_a_function_of_its_seed(walk, node):
        if not any(isinstance(x, Blocked) for x in inputs):
            return _call(walk, translator, node, inputs)
        if walk.findings.follows_seeds:
            return Blocked(*inputs)
    arguments = schema.op_definitions()[node.op].input_arg
    used = [x for x, argument in zip(inputs, arguments, strict=False) if argument.name not in binding.SEEDS]
    is_blocked = any(isinstance(x, Blocked) for x in used)
    if node in walk.findings.drawn:
        unseeded = [x if any(x is each for each in used) else None for x in inputs]
        return Blocked(*used) if is_blocked else _call(walk, translator, node, unseeded)
    result = Blocked(walk.because("random", node), *used)
    if node.op in dropout.UNIFORM_OPS and not is_blocked:
        return dropout.Between.uniform(result, inputs[0], tensors.dtype_of(node.attr("dtype").type))
    return result


def _write(walk: Walk, node: SourceNode, translator: Translator | None, inputs: list[Any]) -> Any:
    """A writer's translator takes the variable's value, and returns its new one."""
    memory, target = walk.memory, inputs[0] if inputs else None
    if translator is None or not isinstance(target, Handle):
        handles = [x for x in inputs if isinstance(x, Handle)]
        result = Blocked(walk.because("unsupported", node), *map(memory.read, inputs))
        for handle in handles:
            memory.write(handle, result)
        (walk.stored if handles and not isinstance(target, Blocked) else walk.required).append(result)
        return result
    old = target.declared() if node.op in state.ASSIGNMENTS else memory.read(target)
    operands = [old, *map(memory.read, inputs[1:])]
    is_unchecked = node.op in state.ASSIGNMENTS and not node.attr("validate_shape").b
    if is_unchecked and not (isinstance(operands[-1], Value) and operands[-1].shape == old.shape):
        walk.findings.reshaped.add(target.node)
    if any(isinstance(x, Blocked) for x in operands):
        walk.stored.append(new := Blocked(*operands))
    else:
        (new,) = _call(walk, translator, node, operands)
    memory.write(target, new)
    return [target] if target.is_reference else []


def _control_flow(walk: Walk, node: SourceNode, translator: Translator, inputs: list[Any]) -> list[Any]:
    """The variables that are followed go in and out as further values."""
    memory, is_loop = walk.memory, "While" in node.op
    *selector, arguments = binding.positional_arguments(node, translator, inputs)
    threaded = list(dict.fromkeys(filter(memory.follows, arguments)))
    keywords = binding.keyword_arguments(
        node, translator, lambda name: Function(walk, walk.source.library.body(name, node.name), threaded, is_loop)
    )
    if "by_switches" in translator.keywords and RUNS_BY_SWITCHES in node.attrs:
        keywords["by_switches"] = node.attrs[RUNS_BY_SWITCHES].b
    for position, x in enumerate(arguments if is_loop else ()):
        if isinstance(x, Handle) and x.is_reference and not keywords["body"].passes_through(position):
            arguments[position] = memory.read(x)
    values = [memory.values[handle] for handle in threaded]
    try:
        results: list[Any] = translator.function(*map(memory.read, selector), [*arguments, *values], **keywords)
    finally:
        memory.values.update(zip(threaded, values, strict=True))  # nothing of an inner scope may stay
    count = len(results) - len(threaded)
    memory.values.update(zip(threaded, results[count:], strict=True))
    return results[:count]


def _is_resource(item: object) -> bool:
    return isinstance(item, Handle) and not item.is_reference


def _may_have_effects(node: SourceNode) -> bool:
    definition = schema.op_definitions().get(node.op)
    return definition is not None and definition.is_stateful and "Random" not in node.op


def _takes_a_list_for_a_tensor(node: SourceNode) -> bool:
    """Many ops of any type take variants too, and few translators expect one."""
    return "T" in node.attrs and schema.type_name(node.attrs["T"].type) == "variant"
