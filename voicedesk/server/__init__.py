"""Recognition and speech for other programs, through OpenAI's API."""
