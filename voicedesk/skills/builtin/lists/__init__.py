"""Lists, such as for shopping."""
