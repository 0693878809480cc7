"""Talking with no key: finding requests in a microphone that is always open. Time is that of the audio."""
