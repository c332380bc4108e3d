"""What the Text page adds to the shared skeleton."""
