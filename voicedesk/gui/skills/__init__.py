"""The page of the skills' stored entries, and the skills' access to Qt's clipboard."""
