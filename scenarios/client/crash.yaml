format: 1
side: client
title: The agent exits in mid-turn
exercises: [client.reports-crash]
mock: crash
steps:
  - prompt
  - wait: end
  - settle
