"""Translate the operators of a subgraph in their order."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from graphferry.frontends.registry import Translator
from graphferry.frontends.tensorflow.reading import limits
from graphferry.frontends.tensorflow.reading.custom_ops import CustomOps
from graphferry.frontends.tflite.advice import FROM_THE_SOURCE
from graphferry.frontends.tflite.ports import needed_operators
from graphferry.frontends.tflite.reading.constants import array_of
from graphferry.frontends.tflite.reading.flatbuffer import Damaged, defaults_of
from graphferry.frontends.tflite.reading.model import Model, Operator, Tensor
from graphferry.frontends.tflite.reading.opening import damaged
from graphferry.frontends.tflite.registry import FORMS, OPS, Form
from graphferry.frontends.tflite.translating import activations, levels
from graphferry.frontends.tflite.translating.foreign import is_foreign, translate_foreign
from graphferry.frontends.unforeseen import SURPRISES, unforeseen
from graphferry.ir import Value
from graphferry.ir import primitives as p
from graphferry.ir.builder import originating
from graphferry.ir.dtypes import FLOAT32
from graphferry.support.errors import ConversionError, InputError
from graphferry.support.progress import tracked

_ACTIVATION = "fused_activation_function"
_LONGER_THAN_THE_FILE = 1000  # times that its operators may be translated, as branches and loops are traced again


def held(x: Value, tensor: Tensor) -> Value:
    """What stands for a tensor, given its stored values."""
    return levels.from_stored(x, tensor) if tensor.is_quantized else x


def stored(x: Value, tensor: Tensor) -> Value:
    return levels.to_stored(x, tensor) if tensor.is_quantized else x


def _keywords(node: Operator, translator: Translator) -> dict[str, Any]:
    """LiteRT takes the options of an operator that has none to be zeros."""
    handled, defaults = {*translator.keywords, *translator.ignores, _ACTIVATION}, defaults_of(node.options_table)
    for name, value in node.options.items():
        is_set = len(value) if hasattr(value, "__len__") else value != defaults[name]
        if is_set and name not in handled:
            cause = f"this value of {node.op}'s option '{name}' is not supported."
            raise ConversionError(cause, advice=FROM_THE_SOURCE)
    return {name: node.options.get(name, 0) for name in translator.keywords}


def _result(x: Any, tensor: Tensor, form: Form, clip: activations.Limits) -> Any:
    """What stands for a tensor, given what its translator has returned."""
    if not isinstance(x, Value):
        return x
    is_levels = tensor.is_quantized and form is not Form.STORED
    if x.dtype != (FLOAT32 if is_levels else tensor.dtype):
        cause = f"the result is declared as {tensor.type}, but from these inputs it is {x}."
        raise ConversionError(cause, advice="export the model again; if LiteRT runs it, please report this")
    if not is_levels:
        return held(activations.clipped(x, clip), tensor)
    if form in (Form.MOVED, Form.HANDED_ON):
        return x if clip == activations.NO_LIMITS else levels.rounded(x, tensor, clip)
    if form is Form.AVERAGED:
        return levels.rounded(levels.rounded_average(x, tensor), tensor, clip)
    return levels.rounded(levels.from_reals(x, tensor) if form is Form.REALS else x, tensor, clip)


class Walk:
    def __init__(self, model: Model, custom_ops: CustomOps) -> None:
        self.model, self.custom_ops = model, custom_ops
        self.known: dict[Tensor, Any] = {}
        self.resources: dict[object, Any] = {}  # the variables and tables, by their handles
        self.depth = 0  # of the branches and loops around the operator
        self.is_initializing = False
        self._steps_left = _LONGER_THAN_THE_FILE * sum(len(each.operators) for each in model.subgraphs)

    def constant(self, tensor: Tensor) -> Value:
        """As it is stored."""
        with originating(tensor.name):
            return p.constant(array_of(tensor))

    def read(self, tensor: Tensor) -> Any:
        if tensor.unreadable:
            cause = f"the tensor '{tensor.name}' uses {tensor.unreadable}, which is not supported."
            raise ConversionError(cause, advice="export it with its weights inside, scaled by tensor or by channel")
        if tensor not in self.known:
            with originating(tensor.name):
                self.known[tensor] = held(self.constant(tensor), tensor)
        if isinstance(found := self.known[tensor], ConversionError):
            raise found
        return found

    def _operand(self, tensor: Tensor, node: Operator, form: Form) -> Any:
        if not tensor.is_quantized or form in (Form.SCALED, Form.HANDED_ON):
            return self.read(tensor)
        if form is Form.STORED:
            is_constant = tensor.data is not None and tensor not in self.known and not tensor.unreadable
            return self.constant(tensor) if is_constant else stored(self.read(tensor), tensor)
        if form is Form.REALS:
            return levels.to_reals(self.read(tensor), tensor)
        result = next((each for each in node.outputs if each.is_quantized), tensor)
        return levels.rezeroed(self.read(tensor), tensor, result)

    def _translate(self, node: Operator) -> list[Any]:
        translator = None if is_foreign(node, self.custom_ops) else OPS.find(node.op)
        form = FORMS[node.op] if translator else Form.REALS
        inputs = [tensor and self._operand(tensor, node, form) for tensor in node.inputs]
        clip = activations.NO_LIMITS
        if translator is None:
            results = translate_foreign(node, inputs, self.custom_ops)
        elif any(tensor.type == "variant" for tensor in node.operands) and form is not Form.HANDED_ON:
            cause = f"{node.op} of a tensor list is not supported."
            raise ConversionError(cause, advice=FROM_THE_SOURCE)
        else:
            keywords = _keywords(node, translator)
            keywords.update({name: item for name, item in (("node", node), ("walk", self)) if name in keywords})
            results = translator.function(*inputs, **keywords)
            clip = clip if _ACTIVATION in keywords else activations.limits_of(node.options.get(_ACTIVATION, 0))
        results = list(results) if isinstance(results, list | tuple) else [] if results is None else [results]
        if len(results) != len(node.outputs):
            raise Damaged(f"{node.op} has {len(results)} results, and not {len(node.outputs)}")
        return [_result(x, tensor, form, clip) for x, tensor in zip(results, node.outputs, strict=True)]

    def run(self, operators: Sequence[Operator], given: Sequence[Tensor] = ()) -> None:
        """The tensors in `given` keep their values, even if one of these operators computes them."""
        for node in operators if self.depth else tracked(operators, "translating"):
            self._steps_left -= 1
            if self._steps_left < 0:
                raise InputError("branches and loops call each other too often.", node.name, "export the model again")
            try:
                with originating(node.name):
                    results = self._translate(node)
            except Damaged as reason:
                raise damaged(self.model.path, reason, node.name) from None
            except SURPRISES as error:
                raise unforeseen(node.op, node.name, error) from error
            self.known.update(pair for pair in zip(node.outputs, results, strict=True) if pair[0] not in given)

    def call(self, position: int, arguments: Sequence[Any]) -> list[Any]:
        """Translate a subgraph into the graph under construction."""
        subgraph, outer = self.model.subgraphs[position], self.known
        if len(arguments) != len(subgraph.inputs):
            raise Damaged(f"a subgraph of {len(subgraph.inputs)} inputs is given {len(arguments)}")
        if self.depth >= limits.CONTROL_FLOW_DEPTH:
            raise InputError(f"control flow is nested more than {limits.CONTROL_FLOW_DEPTH} deep.")
        self.known, self.depth = dict(zip(subgraph.inputs, arguments, strict=True)), self.depth + 1
        try:
            self.run(needed_operators(subgraph, subgraph.outputs))
            return [self.read(tensor) for tensor in subgraph.outputs]
        finally:
            self.known, self.depth = outer, self.depth - 1
