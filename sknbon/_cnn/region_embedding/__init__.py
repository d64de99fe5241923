"""The region embedding, which a network can take as a further input."""
