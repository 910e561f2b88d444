"""Statistical procedures on batches of samples: penalty × variance model × tuning rule."""
