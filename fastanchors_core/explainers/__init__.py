"""The public classes: they join a model, a domain, a bank and the search."""
