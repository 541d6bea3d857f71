"""Hugging Face's greedy and beam decoding, loop and cache included, against TensorFlow token for token."""

import functools

import pytest

pytestmark = pytest.mark.nightly


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    pytest.importorskip("transformers", reason="it needs the nightly extra")
    from fixtures import generation

    @functools.cache
    def build(name, beams):
        path = tmp_path_factory.mktemp(name)
        return path, generation.build(name, path, beams)

    return build


@pytest.mark.grid(shapes="dynamic", precision="FP32")
@pytest.mark.parametrize("beams", [1, 3])
@pytest.mark.parametrize("name", ["gpt2", "t5", "whisper"])
def test_generate(check, saved, name, beams):
    path, requests = saved(name, beams)
    check.model(path, *requests)
