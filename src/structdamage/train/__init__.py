"""Training, evaluation and prediction: the one loop, its data, and the tasks that use it."""
