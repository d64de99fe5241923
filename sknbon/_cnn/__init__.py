"""The one-hot convolutional classifiers, their training loop and its back ends.

Each of these folders imports only those after it: `estimators`, `training`, `fitted`,
`region_embedding`, `backends` and `network`.
"""
