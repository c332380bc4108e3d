"""What the Image page adds to the shared skeleton."""
