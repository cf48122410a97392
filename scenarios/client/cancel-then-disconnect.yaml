format: 1
side: client
title: The agent goes away after the cancel
exercises: [client.reports-disconnect, client.confirms-cancel]
mock: cancel-then-disconnect
variants:
  exit-0: {how: 0}
  exit-1: {how: 1}
  stdout-closed: {how: stdout}
steps:
  - prompt
  - wait: output
  - cancel
  - wait: end
  - settle
