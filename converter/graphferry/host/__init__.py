"""Steps that `load` runs before the file, because no runtime has an operator for them."""
