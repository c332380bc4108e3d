"""Users' files as clean inputs."""
