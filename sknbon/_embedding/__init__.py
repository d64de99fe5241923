"""Dense n-gram vectors, and the text vectors that are their sums."""
