format: 1
side: client
since: 3
title: Each kind of update and content in the schema, with optional keys absent, present and null
exercises: [client.survives-updates]
mock: schema-walk
protocols: [1]
variants: {absent: {optional: absent}, present: {optional: present}, nulls: {optional: nulls}}
steps:
  - prompt
  - wait: end
  - settle
