title: The client names an MCP server on stdio
exercises: [mcp.connected]
without_model: true
steps:
  - open: {mcp: true}
  - prompt: {model: [text]}
  - wait: turn_end
  - wait: mcp
