"""The heuristics of `fast`. They only steer, so nothing here can break the promise."""
