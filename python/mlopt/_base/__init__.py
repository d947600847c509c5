"""What every solver shares: the estimator base, reports, storage, parameters and progress."""
