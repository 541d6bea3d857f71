"""A front end reads one family of models, translates it to IR, and runs it for reference."""
