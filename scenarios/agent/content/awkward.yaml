title: MCP tools and images that ACP and MCP allow, and that model APIs refuse
since: 3
exercises: [provider.request]
steps:
  - open: {mcp: awkward}
  - prompt: {model: [text]}
  - wait: turn_end
  - wait: mcp
  - prompt: {content: [svg, wide_image], model: [text]}
  - wait: turn_end
  - prompt: {model: [text]}
  - wait: turn_end
