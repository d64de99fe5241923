"""TextClassifier and TextRegressor: which models they train, and how those are blended."""
