"""Sparse bags of n-grams: their vocabulary, counts and weights."""
