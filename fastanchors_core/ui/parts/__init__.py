"""The parts of a domain page that do not depend on the domain."""
