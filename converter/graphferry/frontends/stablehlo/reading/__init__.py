"""From a module's bytes to one block of plain dataclasses."""
