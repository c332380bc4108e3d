"""What is in a bank, where it helps, and whether it is still true."""
