"""Loaded models, put together to transcribe, answer and speak."""
