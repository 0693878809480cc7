"""Readers of spoken English: numbers, sums, durations, dates, places and units."""
