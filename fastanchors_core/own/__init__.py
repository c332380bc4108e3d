"""From a user's files to an explainer, in the same way for the command and the dashboard."""
