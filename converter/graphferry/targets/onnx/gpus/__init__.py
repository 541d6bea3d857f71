"""What `load` changes in a file for the GPU that it finds. A file cannot say where each of its operators runs."""
