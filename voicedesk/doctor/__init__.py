"""Finding out why voicedesk cannot hear, speak or start."""
