"""Whether an optimisation takes place, so that a test of it cannot pass by its absence."""

import tensorflow as tf

from graphferry.api.conversion import open_program
from graphferry.passes.analyses.savings import counting_savings
from graphferry.passes.pipeline import simplify
from graphferry.support.options import SourceOptions


def traced(function, feeds, shapes):
    """An input that `shapes` does not name has its feed's shape."""
    specs = {name: tf.TensorSpec(shapes.get(name, feed.shape), feed.dtype, name) for name, feed in feeds.items()}
    return tf.function(function, autograph=False).get_concrete_function(**specs)


def savings_in(source):
    """The number of operations that each optimisation makes cheaper."""
    graph = open_program(source, SourceOptions()).translate(index_checks=True).graph
    with counting_savings() as counts:
        simplify(graph)
    return counts


def check_cases(check, optimization, cases, shapes, feeds, *changes):
    """`cases` gives each function of the feeds, and whether the optimisation takes place in it.

    One file holds them all. It answers the feeds, and the feeds with each of the changes, or raises with TensorFlow.
    """
    for name, (case, takes_place) in cases.items():
        assert bool(savings_in(traced(case, feeds, shapes))[optimization]) == takes_place, name
    source = traced(lambda **inputs: {name: case(**inputs) for name, (case, _) in cases.items()}, feeds, shapes)
    assert savings_in(source)[optimization] >= sum(takes_place for _, takes_place in cases.values())
    check.options(bad_data=True).model(source, feeds, *(feeds | change for change in changes))
