"""Operations that are written in primitives, so that no target has to know them."""

import graphferry.ir.primitives  # noqa: F401 (it exports some composites, so it has to load first)
