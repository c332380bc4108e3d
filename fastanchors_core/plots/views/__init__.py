"""Drawing each kind of input."""
