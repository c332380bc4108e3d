"""The searches for an anchor. NumPy only: they know no domain and never call a model."""
