"""Real scoring services on loopback, and a proxy that makes them fail."""
