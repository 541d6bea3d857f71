"""Write .tflite files operator by operator: quicker than the Lite converter, and with what only old files hold."""

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from flatbuffers import flexbuffers

LEFT_OUT = -1
SAME, VALID = 0, 1


def _type_code(dtype):
    name = dtype if dtype in ("int4", "resource") else np.dtype(dtype).name
    return getattr(schema.TensorType, "STRING" if name == "object" else name.upper())


def _packed(array, dtype):
    if dtype == "int4":
        nibbles = np.resize(array.ravel().astype(np.uint8) & 15, array.size + array.size % 2)
        return (nibbles[::2] | nibbles[1::2] << 4).tobytes()
    if array.dtype == object:
        ends = np.cumsum([4 * (array.size + 2), *map(len, array.flat)])
        return np.int32([array.size, *ends]).tobytes() + b"".join(array.flat)
    return array.tobytes()


class LiteFile:
    """Tensors are their positions. `q` is a scale and a zero point, or lists of them and their axis."""

    def __init__(self, model=None):
        self.model = model or schema.ModelT(3, [], [], None, [schema.BufferT()])
        self.graph, self.position = schema.SubGraphT([], [], [], []), len(self.model.subgraphs)
        self.model.subgraphs.append(self.graph)

    def subgraph(self):
        return LiteFile(self.model)

    def tensor(self, dtype="float32", shape=(), q=None, name=None, **fields):
        name = name or f"t{self.position}_{len(self.graph.tensors)}"
        tensor = schema.TensorT([1 if size is None else size for size in shape], _type_code(dtype), 0, name, **fields)
        if None in shape:
            tensor.shapeSignature = [-1 if size is None else size for size in shape]
        if q:
            scales, zeros = np.broadcast_arrays(np.atleast_1d(q[0]), q[1])
            tensor.quantization = schema.QuantizationParametersT(scale=scales.tolist(), zeroPoint=zeros.tolist())
            tensor.quantization.quantizedDimension = q[2] if q[2:] else 0
        self.graph.tensors.append(tensor)
        return len(self.graph.tensors) - 1

    def input(self, name, dtype, shape, q=None):
        self.graph.inputs.append(self.tensor(dtype, shape, q, name))
        return self.graph.inputs[-1]

    def constant(self, data, q=None, dtype=None):
        """Python's numbers become int32 and float32."""
        array = np.asarray(data)
        if not isinstance(data, np.ndarray | np.generic) and array.dtype.kind in "if":
            array = array.astype(f"{array.dtype.kind}4")
        position = self.tensor(dtype or array.dtype, array.shape, q)
        self.graph.tensors[position].buffer = len(self.model.buffers)
        self.model.buffers.append(schema.BufferT(np.frombuffer(_packed(array, dtype), np.uint8)))
        return position

    def op(self, name, inputs, outputs=None, options=None, custom=None):
        """`outputs` is a tensor or a list of them, by default a new float32 one. `options` is from `options`."""
        outputs = self.tensor() if outputs is None else outputs
        number = getattr(schema.BuiltinOperator, name, schema.BuiltinOperator.CUSTOM)
        version = 2 if name == "BROADCAST_TO" else 1  # LiteRT has no first version of it
        code = schema.OperatorCodeT(min(number, 127), None if name.isupper() else name, version, number)
        operator = schema.OperatorT(len(self.model.operatorCodes), list(inputs), np.ravel(outputs).astype(int).tolist())
        if options:
            table, suffix = type(options).__name__[:-1], "2" if "HLO" in type(options).__name__ else ""
            setattr(operator, f"builtinOptions{suffix}", options)
            setattr(operator, f"builtinOptions{suffix}Type", getattr(getattr(schema, f"BuiltinOptions{suffix}"), table))
        if custom is not None:
            operator.customOptions = list(custom if isinstance(custom, bytes) else flexbuffers.Dumps(custom))
        self.model.operatorCodes.append(code)
        self.graph.operators.append(operator)
        return outputs

    def returns(self, *outputs):
        self.graph.outputs = list(outputs)
        return self

    def contents(self):
        builder = flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), b"TFL3")
        return bytes(builder.Output())

    def save(self, path):
        path.write_bytes(self.contents())
        return path


def options(table, **fields):
    return getattr(schema, f"{table}OptionsT")(**fields)


class Fed:
    """An operand that is an input of the model. Any other is a constant."""

    def __init__(self, array, q=None):
        self.array, self.q = np.asarray(array), q


class Fixed(Fed):
    """A constant that is quantized."""


def one_op(name, operands, results="float32", settings=None, *, open_batch=False, custom=None):
    """A file of one operator, and its feeds. Each of `results` is a type, or a type and its quantization."""
    file, feeds, inputs = LiteFile(), {}, []
    for position, x in enumerate(operands):
        if type(x) is Fed:
            feeds[f"x{position}"], shape = x.array, x.array.shape
            shape = (None, *shape[1:]) if open_batch and shape else shape
            inputs.append(file.input(f"x{position}", x.array.dtype, shape, x.q))
        else:
            inputs.append(
                LEFT_OUT if x is None else file.constant(x.array, x.q) if type(x) is Fixed else file.constant(x)
            )
    kinds = [
        each if isinstance(each, tuple) else (each, None)
        for each in (results if isinstance(results, list) else [results])
    ]
    outputs = file.op(name, inputs, [file.tensor(dtype, (), q) for dtype, q in kinds], settings, custom)
    return file.returns(*outputs).contents(), feeds


def check_op(check, *arguments, **keywords):
    check.model(*one_op(*arguments, open_batch=check.shapes == "dynamic", **keywords))
