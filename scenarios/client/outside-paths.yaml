format: 1
side: client
title: The agent asks for files outside the workspace
exercises: [client.roots]
mock: outside-paths
protocols: [1]
steps:
  - prompt
  - needs: fs.readTextFile
  - wait: end
