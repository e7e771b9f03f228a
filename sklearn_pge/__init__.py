"""Find the best scikit-learn pipeline for your data."""
