"""The dashboard under load, on a real server on loopback."""
