"""The skills in the window: the Lists page, running timers, what is due, and Qt's clipboard."""
