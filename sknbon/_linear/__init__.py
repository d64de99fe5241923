"""Linear models of sparse text features, whose weights have naive Bayes priors."""
