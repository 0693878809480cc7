"""The model engines: one module or package per model family. Start with `protocols`."""
