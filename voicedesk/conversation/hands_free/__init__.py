"""Hands-free turn-taking: finding requests in an always-open microphone. Time is measured in audio."""
