"""Desktop integration: global hotkeys, key injection, autostart, media control and the control socket."""
