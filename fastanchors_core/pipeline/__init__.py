"""From an input to its explanation: one, many, and measuring a given rule."""
