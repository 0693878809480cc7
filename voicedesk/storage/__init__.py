"""Reading and writing the user's files and databases safely."""
