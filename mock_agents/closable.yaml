format: 1
description: Offers session/close.
initialize:
  agentCapabilities: {loadSession: true, sessionCapabilities: {close: {}}}
turns: []
