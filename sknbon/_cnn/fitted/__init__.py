"""A trained network with its inputs: its scores, their terms, and pruning."""
