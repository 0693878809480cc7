"""Acoustic echo cancellation, for hands-free."""
