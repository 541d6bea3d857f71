"""What is said beside a translator fits TensorFlow's definition of its op."""

from tensorflow.python.framework import op_def_registry

from graphferry.frontends.registry import Effect
from graphferry.frontends.tensorflow.registry import OPS


def test_roles_name_inputs_of_their_ops():
    names, roles = {}, {}
    for op, translator in OPS.all().items():
        if translator.takes:
            # One function may serve several ops, whose inputs have different names.
            names.setdefault(translator.function, set()).update(each.name for each in op_def_registry.get(op).input_arg)
            roles.setdefault(translator.function, set()).update(translator.takes)
    assert roles
    assert not {
        function.__name__: roles[function] - names[function] for function in roles if roles[function] - names[function]
    }


def test_ops_that_assign_or_draw_say_so():
    for op, translator in OPS.all().items():
        if op.startswith(("Assign", "ResourceScatter", "LookupTableInsert")):
            assert translator.effect is Effect.WRITES, op
        if op.startswith("Random"):
            assert translator.effect is Effect.DRAWS, op
