"""Write the layout of TensorFlow Lite's tables from the bindings of the installed LiteRT.

Those bindings take 20,000 lines, and check nothing that they read. The reader needs only each field's place and type.
"""

from __future__ import annotations

import inspect
import json
import re
from pathlib import Path

from ai_edge_litert import schema_py_generated as bindings

FILE = Path(__file__).parents[1] / "converter" / "graphferry" / "frontends" / "tflite" / "reading" / "schema.json"
ENUMS = ["BuiltinOperator", "TensorType"]
UNIONS = ["BuiltinOptions", "BuiltinOptions2", "QuantizationDetails", "SparseIndexVector"]


def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower()


def members(enum: str) -> list[str]:
    named = {number: name for name, number in vars(getattr(bindings, enum)).items() if not name.startswith("_")}
    return [named[number] for number in range(len(named))]


def element_type(table: str, field: str, getter: str) -> str:
    if ".Union(" in getter:
        unpacking = inspect.getsource(getattr(bindings, f"{table}T"))
        return re.search(rf"(\w+)Creator\(self\.\w+, \w+\.{field}\(\)\)", unpacking)[1]
    if ".String(" in getter:
        return "string"
    if inner := re.search(r"obj = (\w+)\(\)", getter):
        return inner[1]
    return re.search(r"\.Get\(flatbuffers\.number_types\.(\w+)Flags", getter)[1].lower()


def fields(table: str) -> dict[str, list[object]]:
    """For each field: its place in the table's list of offsets, its type, and its default."""
    found, defaults = {}, vars(getattr(bindings, f"{table}T")())
    for field, method in vars(getattr(bindings, table)).items():
        if hasattr(bindings, f"{table}Add{field}"):
            getter = inspect.getsource(method)
            kind = element_type(table, field, getter)
            kind = f"[{kind}]" if "self, j" in getter else kind
            default = next(value for name, value in defaults.items() if name.lower() == field.lower())
            found[snake_case(field)] = [int(re.search(r"Offset\((\d+)\)", getter)[1]), kind, default]
    return found


def schema() -> str:
    names = [name[:-1] for name, item in vars(bindings).items() if name.endswith("T") and isinstance(item, type)]
    parts = {
        "enums": {name: members(name) for name in ENUMS},
        "unions": {name: members(name) for name in UNIONS},
        "tables": {name: fields(name) for name in names},
    }
    # One line for each entry, so that a new release gives a readable difference.
    lines = {key: [f"{json.dumps(name)}: {json.dumps(x)}" for name, x in part.items()] for key, part in parts.items()}
    return "{\n" + ",\n".join(f'"{key}": {{\n' + ",\n".join(part) + "\n}" for key, part in lines.items()) + "\n}\n"


if __name__ == "__main__":
    FILE.write_text(schema(), encoding="utf-8")
