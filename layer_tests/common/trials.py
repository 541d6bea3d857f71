"""Several inputs through one compiled model, since a runtime may keep something of an earlier run."""

from graphferry.testing.tracing import as_feed, trace


def check_each(check, function, *trials):
    """With static shapes, a dimension is fixed if all the trials agree on it."""
    trials = [{name: as_feed(data) for name, data in feeds.items()} for feeds in trials]
    shapes = {}
    for name in trials[0]:
        columns = zip(*(feeds[name].shape for feeds in trials), strict=True)
        shapes[name] = [sizes[0] if check.shapes == "static" and len(set(sizes)) == 1 else None for sizes in columns]
    graph_def, outputs = trace(function, trials[0], shapes, may_be_invalid=False)
    check.model(graph_def, *trials, outputs=outputs)
