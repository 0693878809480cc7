"""Building the installers. `application` describes voicedesk once, and every target reads it."""
