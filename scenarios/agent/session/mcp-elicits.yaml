title: An MCP server asks the user four questions, and none is accepted
exercises: [elicitation.unaccepted]
steps:
  - start: {offer: [fs-read, extras]}
  - open: {mcp: true}
  - prompt: {model: [hold, text]}
  - wait: model_held
  - elicit: decline
  - elicit: error
  - elicit: unknown
  - elicit: cancel
  - release
  - wait: turn_end
