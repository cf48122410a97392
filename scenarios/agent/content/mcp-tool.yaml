title: The model calls the tool of an MCP server
since: 3
exercises: [content.mcp]
steps:
  - open: {mcp: typed}
  - prompt: {model: [text]}
  - wait: turn_end
  - wait: mcp
  # Where tools are loaded on demand, the first call searches for it.
  - prompt: {model: [[mcp], [mcp], [text]]}
  - wait: turn_end
