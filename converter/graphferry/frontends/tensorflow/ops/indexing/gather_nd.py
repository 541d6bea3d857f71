"""GatherNd and its form for variables."""

from __future__ import annotations

from graphferry.frontends.registry import Role
from graphferry.frontends.tensorflow.registry import translates
from graphferry.ir import Value
from graphferry.oplib.gather_nd import checked_gather_nd
from graphferry.support.errors import InvalidGraphError


def ignores_bad_indices(policy: str) -> bool:
    if policy not in ("", "DEFAULT", "ERROR", "IGNORE"):
        raise InvalidGraphError(f"'{policy}' is no bad_indices_policy.", advice="use DEFAULT, ERROR or IGNORE")
    return policy == "IGNORE"


@translates("GatherNd", takes={"indices": Role.INDEX})
def gather_nd(params: Value, indices: Value, *, bad_indices_policy: str) -> Value:
    return checked_gather_nd(params, indices, zeros_for_bad=ignores_bad_indices(bad_indices_policy))
