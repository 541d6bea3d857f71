"""Our time over the peer's on the same runtime, as bars on a logarithmic scale."""

from __future__ import annotations

import math
from html import escape

_ZERO, _PER_DOUBLING, _ROW, _WIDTH = 660, 52, 32, 790
_SERIES = [("onnx", "tf2onnx", "#2b6cb0", "ONNX, against tf2onnx"), ("ir", "ovc", "#c05621", "IR, against ovc")]


def draw(rows: dict[str, dict[str, float | str]]) -> str:
    height = 70 + _ROW * len(rows)
    parts = [f'<rect width="{_WIDTH}" height="{height}" fill="white"/>']
    parts.append('<text x="8" y="18" font-weight="bold">Inference time over the peer\'s, with index checks</text>')
    for power in range(-6, 2):
        x, label = _ZERO + power * _PER_DOUBLING, f"1/{2**-power}" if power < 0 else 2**power
        parts.append(f'<path d="M{x} 34V{height - 24}" stroke="{"#ddd" if power else "#333"}"/>')
        parts.append(f'<text x="{x}" y="{height - 8}" text-anchor="middle">{label}</text>')
    for number, (_, _, colour, label) in enumerate(_SERIES):
        parts.append(f'<text x="{470 + 170 * number}" y="18" fill="{colour}">&#9632; {label}</text>')
    for row, (title, times) in enumerate(rows.items()):
        top = 40 + row * _ROW
        parts.append(f'<text x="8" y="{top + 16}">{escape(title)}</text>')
        for number, (ours, peer, colour, _) in enumerate(_SERIES):
            mine, theirs, y = times[ours], times[peer], top + 12 * number
            if isinstance(mine, float) and isinstance(theirs, float):
                length, label = _PER_DOUBLING * max(math.log2(mine / theirs), -6), f"{mine / theirs:.2f}"
            else:
                length, label = 0, f"{peer}: {theirs}" if isinstance(theirs, str) else str(mine)
            left, right = _ZERO + min(length, 0), _ZERO + max(length, 0)
            parts.append(f'<rect x="{left:.0f}" y="{y}" width="{right - left:.0f}" height="10" fill="{colour}"/>')
            parts.append(f'<text x="{right + 4:.0f}" y="{y + 9}" font-size="10" fill="{colour}">{label}</text>')
    head = f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{height}" font-family="sans-serif"'
    return "\n".join([f'{head} font-size="12">', *parts, "</svg>\n"])
