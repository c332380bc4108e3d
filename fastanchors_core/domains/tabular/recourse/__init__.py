"""Ways to another decision: small changes to a row that are within the limits."""
