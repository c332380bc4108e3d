"""What differs between kinds of input: conditions, sampling, embedding and matching."""
