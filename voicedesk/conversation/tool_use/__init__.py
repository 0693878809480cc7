"""A chat model's tool calls, and the user's approval of them."""
