"""Print figures as Markdown tables."""

from __future__ import annotations

from benchmarks.converters import Cost


def row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def header(title: str, *cells: str) -> None:
    print(f"\n{title}\n")
    row(*cells)
    print("|---" * len(cells) + "|")


def cost(found: Cost | str, base: Cost | str | None = None) -> str:
    if isinstance(found, str):
        return found
    if not isinstance(base, Cost):
        return f"{found.seconds:.2f} s, {found.mebibytes:.0f} MiB"
    return f"{cost(found)} ({found.seconds / base.seconds:.2f}, {found.mebibytes / base.mebibytes:.2f})"


def latency(found: float | str, base: float | str | None = None) -> str:
    if isinstance(found, str):
        return found
    text = f"{found:.3g}" if found < 100 else f"{found:,.0f}"
    return f"{text} ({found / base:.2f})" if isinstance(base, float) else text
