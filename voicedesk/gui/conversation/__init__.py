"""The main page: the conversation, and the means to add to it."""
