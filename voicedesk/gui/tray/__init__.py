"""Using voicedesk from any window: the global keys, the tray icon and the overlay."""
