"""Random programs: graphs drawn from the whole op table, held to TensorFlow's answers. See docs/layer-tests.md."""
