title: The client names an MCP server on stdio
exercises: [mcp.connected, mcp.no-shell, mcp.secrets]
without_model: true
steps:
  - open: {mcp: true}
  - prompt: {model: [text]}
  - wait: turn_end
  - wait: mcp
  - close_stdin
  - wait: stored
