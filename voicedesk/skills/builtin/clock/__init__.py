"""The time, the date, time zones and counting days."""
