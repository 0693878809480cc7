"""The running application behind the window: the assistant, and its background services."""
