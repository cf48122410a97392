format: 1
side: client
since: 3
title: The agent's request has the id of the client's open prompt
exercises: [client.request-ids]
mock: id-collision
protocols: [1]
steps:
  - prompt
  - allow
  - wait: end
  - settle
