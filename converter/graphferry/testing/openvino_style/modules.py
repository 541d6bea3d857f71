"""The modules that OpenVINO's layer tests import. They are found last, so a project's own of the same name win."""

from __future__ import annotations

import sys
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from graphferry.testing.openvino_style import base_classes, helpers

_REFERENCE_GRAPHS = dict.fromkeys(
    ("build_graph", "connect", "connect_front", "regular_op_with_shaped_data", "shaped_data", "valued_const_with_data"),
    helpers.no_reference_graph,
)
_COMMON: dict[str, dict[str, Any]] = {
    "common.layer_test_class": {
        "CommonLayerTest": base_classes.CommonLayerTest,
        "check_ir_version": helpers.check_ir_version,
    },
    "common.tf_layer_test_class": {"CommonTFLayerTest": base_classes.CommonTFLayerTest},
    "common.tf2_layer_test_class": {"CommonTF2LayerTest": base_classes.CommonTF2LayerTest},
    "common.utils.common_utils": {"generate_ir_ovc": helpers.generate_ir_ovc},
    "common.utils.tf_utils": {
        "mix_array_with_value": helpers.mix_array_with_value,
        "mix_array_with_several_values": helpers.mix_array_with_several_values,
        "mix_two_arrays_with_several_values": helpers.mix_two_arrays_with_several_values,
        "permute_axis": helpers.permute_axis,
        "permute_nchw_to_nhwc": helpers.permute_nchw_to_nhwc,
        "permute_nhwc_to_nchw": helpers.permute_nhwc_to_nchw,
        "run_in_jenkins": helpers.run_in_jenkins,
        "save_to_pb": helpers.save_to_pb,
    },
}
# Older files import these from the retired Model Optimizer, after their base class.
_MODEL_OPTIMIZER: dict[str, dict[str, Any]] = {
    "unit_tests.utils.graph": _REFERENCE_GRAPHS,
    "tools.mo.unit_tests.utils.graph": _REFERENCE_GRAPHS,
    "openvino.tools.mo.front.common.partial_infer.utils": {"int64_array": helpers.int64_array},
}


class StandInFinder(MetaPathFinder, Loader):
    def find_spec(self, fullname: str, path: object = None, target: object = None) -> ModuleSpec | None:
        known = [*_COMMON, *(_MODEL_OPTIMIZER if _COMMON.keys() & sys.modules.keys() else ())]
        is_package = any(name.startswith(f"{fullname}.") for name in known)
        return ModuleSpec(fullname, self, is_package=is_package) if is_package or fullname in known else None

    def exec_module(self, module: ModuleType) -> None:
        vars(module).update((_COMMON | _MODEL_OPTIMIZER).get(module.__name__, {}))
