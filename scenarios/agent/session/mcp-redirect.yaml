title: The client names an MCP server over HTTP, which redirects to another origin
exercises: [mcp.origin, mcp.secrets]
without_model: true
steps:
  - open: {mcp: http}
  - prompt: {model: [text]}
  - wait: turn_end
  - wait: mcp
  - close_stdin
  - wait: stored
