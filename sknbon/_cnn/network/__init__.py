"""A network's shape and weights, and texts as it reads them."""
