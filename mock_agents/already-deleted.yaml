format: 1
description: In version 1, offers session/delete, and answers that there is no such session.
initialize:
  agentCapabilities: {loadSession: true, sessionCapabilities: {delete: {}}}
refuses: {session/delete: -32002}
turns: []
