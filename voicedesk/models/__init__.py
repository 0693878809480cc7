"""The catalogue of models, and the folder that holds the installed ones."""
