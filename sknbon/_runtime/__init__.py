"""Threads, compilation, memory and the conventions that every estimator shares."""
