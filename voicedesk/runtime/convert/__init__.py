"""Converting a published checkpoint to installed weights."""
