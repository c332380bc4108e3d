"""LIME for tables: sampling, kernels, the local fit and its stability."""
