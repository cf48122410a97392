format: 1
side: client
title: Permission options have unfamiliar ids
exercises: [client.permission-options]
mock: permission-options
variants:
  allow: {}
  reject: {}
steps:
  - prompt
  - {allow: {}, variant: allow}
  - {allow: {}, variant: allow}
  - {reject: {}, variant: reject}
  - {reject: {}, variant: reject}
