"""Call the user's function for a node: its inputs go by position and its attributes by keyword."""

from __future__ import annotations

import inspect
import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from graphferry.frontends.tensorflow.importing import import_tensorflow
from graphferry.frontends.tensorflow.reading import schema, tensors
from graphferry.frontends.tensorflow.reading.custom_ops import where_defined
from graphferry.frontends.tensorflow.reading.graph import SourceNode
from graphferry.frontends.tensorflow.reading.schema import Message
from graphferry.support.errors import ConversionError, InputError

_LIST_FIELDS = ("s", "i", "f", "b", "type", "shape", "tensor", "func")


class CustomCall:
    def __init__(self, node: SourceNode, function: Callable[..., Any]) -> None:
        self.node, self.function, self._definition = node, function, node.definition()
        self._tf = import_tensorflow("a custom op")
        inputs = self._definition.input_arg if self._definition else ()
        codes = [code for each in inputs for code in node.argument_types(each)]
        if any(each.is_ref for each in inputs) or any(tensors.tensor_type(code) is None for code in codes):
            cause = f"a custom op takes tensors, but {node.op} takes a variable, table or list."
            raise ConversionError(cause, advice="replace the op in the model, and export it again")

    def _error(self, problem: str, advice: str) -> ConversionError:
        return ConversionError(
            f"the function for {self.node.op} {problem}.", None, advice, where_defined(self.function)
        )

    def _decoded(self, name: str, attr: Message) -> Any:
        tf = self._tf
        decoders: dict[str, Callable[[Any], Any]] = {
            "s": lambda text: text.decode(errors="surrogateescape"),
            "type": tf.as_dtype,
            "shape": lambda proto: tf.TensorShape(tensors.shape_of(proto)),
            "tensor": tensors.array_of,
        }
        kind = attr.WhichOneof("value") or "list"
        field = kind if kind != "list" else next((each for each in _LIST_FIELDS if getattr(attr.list, each)), "i")
        if field not in _LIST_FIELDS[:-1]:
            raise self._error(f"cannot be given the attribute '{name}', a function", "leave that keyword out")
        decode = decoders.get(field, lambda plain: plain)
        return list(map(decode, getattr(attr.list, field))) if kind == "list" else decode(getattr(attr, field))

    def _is_implied(self, name: str, attr: Message) -> bool:
        """Types and counts show in the inputs and results. Without a definition, a count is known by its usual name."""
        if attr.WhichOneof("value") == "type" or attr.list.type:
            return True
        if self._definition is None:
            return name == "N"
        return any(each.number_attr == name for each in (*self._definition.input_arg, *self._definition.output_arg))

    def arguments(self, inputs: Sequence[Any]) -> tuple[list[Any], dict[str, Any]]:
        positional = self._grouped(inputs)
        signature, defaults = inspect.signature(self.function), self.node.defaults()
        parameters = list(signature.parameters.values())
        taken = [each for each in parameters if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)]
        free = {each.name for each in parameters} - {each.name for each in taken[: len(positional)]}
        takes_all = any(each.kind is each.VAR_KEYWORD for each in parameters)
        keywords = {}
        for name, attr in sorted({**defaults, **self.node.attrs}.items()):
            if name in free or (takes_all and not name.startswith("_")):
                keywords[name] = self._decoded(name, attr)
            elif not (name.startswith("_") or attr == defaults.get(name) or self._is_implied(name, attr)):
                raise self._error(f"does not take the attribute '{name}'", f"add the keyword {name}, or **attrs")
        try:
            signature.bind(*positional, **keywords)
        except TypeError as error:
            names = sorted(name for name in {*defaults, *self.node.attrs} if not name.startswith("_"))
            advice = f"take {len(positional)} inputs by position; the attributes are: {', '.join(names) or 'none'}"
            raise self._error(f"does not fit the node: {error}", advice) from error
        return positional, keywords

    def _grouped(self, inputs: Sequence[Any]) -> list[Any]:
        if self._definition is None:
            return list(inputs)
        counts, rest = [len(self.node.argument_types(each)) for each in self._definition.input_arg], iter(inputs)
        if sum(counts) != len(inputs):
            raise InputError(f"{self.node.op} has {len(inputs)} inputs, which its definition does not allow.")
        return [
            list(itertools.islice(rest, count)) if each.number_attr or each.type_list_attr else next(rest)
            for each, count in zip(self._definition.input_arg, counts, strict=True)
        ]

    def results(self, returned: Any) -> list[Any]:
        """The tensors, in the order of the node's outputs."""
        tf, read_as = self._tf, self.node.foreign.read_as if self.node.foreign else []
        if read_as:
            flat = self._by_name(returned, read_as)
        elif isinstance(returned, Mapping) and self._definition is not None:
            flat = [each for output in self._definition.output_arg for each in self._entry(returned, output.name)]
        else:
            flat = self._flat(list(returned.values()) if isinstance(returned, Mapping) else returned)
        if stray := [each for each in flat if not isinstance(each, tf.Tensor)]:
            raise self._error(f"returns a {type(stray[0]).__name__}", "return tensors")
        if self._definition is not None:
            wanted = [schema.type_name(code) for code in self.node.output_types()]
            if (found := [each.dtype.name for each in flat]) != wanted:
                raise self._error(f"returns {', '.join(found) or 'nothing'}", f"return {', '.join(wanted) or 'None'}")
        return flat

    def _flat(self, returned: Any) -> list[Any]:
        return [] if returned is None else list(self._tf.nest.flatten(returned))

    def _entry(self, returned: Mapping[str, Any], name: str) -> list[Any]:
        if name not in returned:
            raise self._error(f"returns no '{name}'", "key its results by the names of the op's outputs")
        return self._flat(returned[name])

    def _by_name(self, returned: Any, read_as: Sequence[tuple[str, int]]) -> list[Any]:
        """A function reads results by name, and only a definition would say which name comes first."""
        names = sorted({name for name, _ in read_as})
        if not isinstance(returned, Mapping):
            if len(names) > 1 or len(self._flat(returned)) > len(read_as):
                cause = (
                    "returns its results in order, but the model reads them by name, and has no definition of the op"
                )
                raise self._error(cause, f"return a dict with the keys {', '.join(names)}")
            returned = {names[0]: returned}
        entries = {name: self._entry(returned, name) for name in names}
        if any(index >= len(entries[name]) for name, index in read_as):
            raise self._error("returns fewer results than the model reads", "return a tensor for each output")
        return [entries[name][index] for name, index in read_as]
