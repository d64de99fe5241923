"""Linear models of sparse text features, whose weights have naive Bayes priors.

`featurizer` turns rows into features, for training and prediction alike. `training` makes a *job*
of each output and fold, `jobs` turns jobs into arrays, and `solver` solves them; with many
classes, `shortlists` does all three. Training only calls pure functions on the parts of `shards`,
so the same code runs on a cluster. `model` is the fitted state.
"""
