"""The `fastanchors` command."""
