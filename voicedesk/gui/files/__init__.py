"""The Files page: a recording's transcript, or a text to hear and to ask about."""
