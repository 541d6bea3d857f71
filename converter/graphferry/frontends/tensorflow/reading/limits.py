"""Limits on what is read. Each lies well above real models; docs/sources.md lists them."""

MESSAGE_BYTES = 2**31 - 1  # protobuf's own limit on a graph file
NODES = 2_000_000  # after function calls are inlined
CALL_DEPTH = 100  # functions that call functions
CONTROL_FLOW_DEPTH = 32  # branches and loops inside each other
INDEX_BYTES = 2**28  # a compressed checkpoint index, once expanded
KERAS_CONFIG_BYTES = 2**28
RANK = 32
OUTPUTS_OF_A_NODE = 100_000
UNIFORM_CONSTANT_BYTES = 2**31  # a constant stored as one value
PADDED_CONSTANT_BYTES = 2**24  # a constant stored as a few values, the last of which repeats
PADDED_BYTES = 2**29  # all the constants that are stored in short, once written out
