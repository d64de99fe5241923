"""Train a network, on any back end."""
