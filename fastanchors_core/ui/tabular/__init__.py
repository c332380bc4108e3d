"""What the Tabular page adds to the shared skeleton."""
