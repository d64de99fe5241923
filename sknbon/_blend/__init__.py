"""TextClassifier and TextRegressor: which models they train, and how those are blended.

`fitting.fit_blend` is a whole fit. Each step hands a value to the next::

    rows -> survey -> plan -> (tune the encoder) -> (encode words) -> (guess the pool)
         -> train members on folds -> weigh them -> predictor

`planning` holds every switch, and `recipes` the settings that it picks from. A member is told its
settings, and does not know whether its labels are real or guessed.

The predictor is the fitted state: a `Reader` reads rows, a `Blend` scores them, a `Link` turns
scores into probabilities, and a `Rule` turns them into answers. `Predictor.of(estimator)` puts
those together at each call, since `set_params` may change `n_jobs` or the encoder's folder after
a fit. Reports, explanations, the exporter and the command line work on it.
"""
