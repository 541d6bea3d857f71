"""Tell onnxruntime where a node runs. One inside a branch or loop follows that, unless it has a mark of its own."""

from __future__ import annotations

from typing import Literal

import onnx

SESSION_SETTINGS = {"session.layer_assignment_settings": "cpu(=cpu);gpu(=gpu)"}


def marked(device: Literal["cpu", "gpu"], node: onnx.NodeProto) -> onnx.NodeProto:
    """An earlier mark stays. A node for the GPU still runs on the CPU if the GPU has no kernel for it."""
    if all(entry.key != "layer_ann" for entry in node.metadata_props):
        node.metadata_props.add(key="layer_ann", value=device)
    return node
