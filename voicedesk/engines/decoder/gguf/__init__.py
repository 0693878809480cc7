"""GGUF files, presented to the decoder's conversion as the checkpoints that they were made from."""
