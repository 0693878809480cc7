"""Slot parsers for spoken English: numbers, arithmetic, durations, dates, places and units."""
