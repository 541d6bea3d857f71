"""Types and operations that OpenVINO lacks: 64-bit values, strings and lookups."""
