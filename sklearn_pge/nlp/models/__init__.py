"""The models that the steps train or run. They see rows of features, and never Documents."""
