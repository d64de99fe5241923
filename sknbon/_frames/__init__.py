"""What the columns of a frame are, and its rows as models read them."""
