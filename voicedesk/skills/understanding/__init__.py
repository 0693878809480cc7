"""Finding what a request asks for: by the dialogue so far, by the grammar, or by its meaning."""
