"""The visitor's own data: loading it, and carrying it to the other pages."""
