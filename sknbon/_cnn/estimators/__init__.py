"""The public classifiers, which validate and document."""
