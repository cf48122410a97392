format: 1
side: client
title: The agent confirms the cancel (the control)
exercises: [client.cancel-sent, client.tools-settled, client.usage-omitted]
mock: cooperative
set: {tool_status: in_progress}
steps:
  - prompt
  - wait: output
  - cancel
  - wait: end
  - settle
  - prompt: {optional: true}
  - wait: end
  - settle
