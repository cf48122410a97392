format: 1
side: client
title: A request's id is a string
exercises: [client.request-ids]
mock: string-ids
steps:
  - prompt
  - allow
  - allow
