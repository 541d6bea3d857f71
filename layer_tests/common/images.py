"""What the tests of convolutions, poolings and resizing share."""


def with_known_channels(check, **shapes):
    """A check whose dynamic shapes keep the last dimension of these inputs, as a real model's do."""
    if check.shapes == "static":
        return check
    return check.options(shapes={name: [*[None] * (len(shape) - 1), shape[-1]] for name, shape in shapes.items()})


def each(values, data_format="NHWC"):
    """An attribute with these entries for the spatial dimensions and 1 for the others."""
    return [1, *values, 1] if data_format.endswith("C") else [1, 1, *values]
