format: 1
side: client
title: The session that the user deletes is already gone
exercises: [client.delete-missing]
mock: already-deleted
protocols: [1]
steps:
  - prompt
  - wait: end
  - settle
  - delete
  - watch: 1
  - settle
