"""Preparing text for speech: its language, and its normalisation."""
