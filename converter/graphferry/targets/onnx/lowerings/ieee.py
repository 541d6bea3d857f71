"""onnxruntime rounds each operator's result as IEEE 754 says."""

from graphferry.ir.primitives import ieee as strict
from graphferry.targets.onnx.lowerings.elementwise import lower_directly

lower_directly({strict.mul: "Mul", strict.div: "Div"})
