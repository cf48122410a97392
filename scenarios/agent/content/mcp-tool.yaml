title: The model calls the tool of an MCP server
since: 2
exercises: [content.mcp]
steps:
  - open: {mcp: true}
  - prompt: {model: [text]}
  - wait: turn_end
  - wait: mcp
  - prompt: {model: [[mcp], [text]]}
  - wait: turn_end
