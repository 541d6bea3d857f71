"""Suppression, and the op with which SSD models end."""

import numpy as np
import pytest
from common.gates import nightly
from common.lite_files import Fed, Fixed, check_op

pytestmark = pytest.mark.grid(shapes="static")
SSD = {"y_scale": 10.0, "x_scale": 10.0, "h_scale": 5.0, "w_scale": 5.0, "num_classes": 3, "max_detections": 6}
SSD |= {"max_classes_per_detection": 1, "nms_score_threshold": 0.25, "nms_iou_threshold": 0.3}


@pytest.mark.nightly(target="openvino")
@pytest.mark.parametrize("sigma", [None, nightly(0.0), 0.5])
def test_non_max_suppression(check, rng, sigma):
    boxes = np.sort(rng.random((20, 2, 2), np.float32), 1).reshape(20, 4)
    boxes[:2], scores = [[0, 0, 1, 1], [0, 0, 1, 0.5]], rng.random(20, np.float32)
    scores[:2] = 2, 1.5  # their overlap is the threshold
    operands = [Fed(boxes), Fed(scores), 20, 0.5, 0.2]
    if sigma is None:
        check_op(check, "NON_MAX_SUPPRESSION_V4", operands, ["int32", "int32"])
    else:
        check_op(check, "NON_MAX_SUPPRESSION_V5", [*operands, sigma], ["int32", "float32", "int32"])


@pytest.mark.nightly(target="openvino")
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"use_regular_nms": True, "detections_per_class": 3},
        nightly({"max_classes_per_detection": 2}),
        nightly({"num_classes": 4}),
        nightly({"nms_score_threshold": 0.97}),
        nightly({"nms_score_threshold": 0.97, "use_regular_nms": True}),
        nightly({"nms_score_threshold": 2.0}),
    ],
    ids=str,
)
@pytest.mark.parametrize("dtype", ["float32", nightly("uint8")])
def test_detection_post_process(check, rng, settings, dtype):
    encodings, scores = rng.standard_normal((1, 40, 4), np.float32), rng.random((1, 40, 4), np.float32)
    anchors = rng.uniform(0.2, 0.6, (40, 4)).astype(np.float32)
    operands = [Fed(encodings), Fed(scores), anchors]
    if dtype == "uint8":  # with equal scores
        if "max_classes_per_detection" in settings:  # but not within one box, which LiteRT sorts unstably
            scores = rng.permuted(np.tile(np.arange(16) / 16, (1, 40, 1)), axis=2)[..., :4]
        operands = [Fed(np.uint8(encodings * 30 + 128), (1 / 30, 128)), Fed(np.uint8(scores * 16), (1 / 16, 0))]
        operands.append(Fixed(np.uint8(anchors * 255), (1 / 255, 0)))
    check_op(check, "TFLite_Detection_PostProcess", operands, ["float32"] * 4, custom=SSD | settings)
