"""OpenAI's Whisper: a transformer that hears 30 s at a time and writes what was said."""
