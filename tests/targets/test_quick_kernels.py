"""OpenVINO falls back, in silence, to reference kernels that are a hundred times slower."""

import re

import pytest

import graphferry
from benchmarks import architectures, ranking, workloads
from benchmarks.profiles import kernel_microseconds

WORKLOADS = {each.name: each for each in reversed([*ranking.RANKING, *workloads.MODELS, *architectures.ARCHITECTURES])}


@pytest.mark.nightly
@pytest.mark.parametrize("name", WORKLOADS)
def test_no_layer_lands_on_a_reference_kernel(tmp_path, name):
    WORKLOADS[name].save(tmp_path / "model")
    graphferry.convert(tmp_path / "model").save(tmp_path / "model.xml")
    kernels = kernel_microseconds(tmp_path / "model.xml", WORKLOADS[name].feeds())
    layers = [kernel for kernel in kernels if re.match(r"\w*(Convolution|MatMul|FullyConnected)", kernel)]
    assert layers
    assert [kernel for kernel in layers if "(ref" in kernel] == []
