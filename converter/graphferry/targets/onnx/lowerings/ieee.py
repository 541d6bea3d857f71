"""onnxruntime rounds each operator's result as IEEE 754 says."""

from graphferry.ir.primitives import ieee
from graphferry.targets.onnx.lowerings.elementwise import lower_directly

lower_directly({ieee.mul: "Mul", ieee.div: "Div"})
