"""From flags to a workspace."""
