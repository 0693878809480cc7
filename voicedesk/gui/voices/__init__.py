"""The page of voices: the models, their speakers, and the user's own."""
