"""A spoken turn: its state machine, listening, replying and synthesis. It knows protocols, and no model."""
