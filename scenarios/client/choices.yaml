format: 1
side: client
since: 3
title: The user chooses a mode, a model or another conversation
exercises: [client.follows-user]
mock: choices
protocols: [1]
variants: {mode: {}, model: {}, switch: {}, reopen: {}}
steps:
  - prompt
  - wait: end
  - settle
  - {choose_mode: {}, variant: mode}
  - {choose_model: {}, variant: model}
  - {switch: {}, variant: switch}
  - {switch: {}, variant: reopen}
  - {reopen: {}, variant: reopen}
  - prompt
  - wait: end
  - settle
