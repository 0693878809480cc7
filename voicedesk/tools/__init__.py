"""Everything that a chat model may call: the skills, and the MCP servers that the user lists."""
