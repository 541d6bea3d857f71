"""Computing on strings as int32 bytes. Time and memory follow the total bytes, never the longest string."""
