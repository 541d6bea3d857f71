"""Limits on what is read. Each lies well above real models; docs/sources.md lists them."""

from graphferry.frontends.input_syntax import MOST_DIMENSIONS
from graphferry.support.errors import InputError

MESSAGE_BYTES = 2**31 - 1  # protobuf's own limit on a graph file
NODES = 2_000_000  # after function calls are inlined
CALL_DEPTH = 100  # functions that call functions
CONTROL_FLOW_DEPTH = 32  # branches and loops inside each other
INDEX_BYTES = 2**28  # a compressed checkpoint index, once expanded
KERAS_CONFIG_BYTES = 2**28
RANK = MOST_DIMENSIONS
OUTPUTS_OF_A_NODE = 100_000
UNIFORM_CONSTANT_BYTES = 2**31  # a constant stored as one value
PADDED_CONSTANT_BYTES = 2**24  # a constant stored as a few values, the last of which repeats
PADDED_BYTES = 2**29  # all the constants that are stored in short, once written out


class PaddingBudget:
    """What a model's constants have grown to, beyond what its file holds."""

    def __init__(self) -> None:
        self._spent = 0

    def spend(self, count: int) -> None:
        self._spent += count
        if self._spent > PADDED_BYTES:
            raise InputError(
                f"the constants declare far more than the file holds; the limit is {PADDED_BYTES:,} bytes.",
                advice="keep the weights in variables",
            )
