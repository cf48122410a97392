format: 1
description: Fails its turn for want of a login, as after a logout.
turns:
  - - say: "Starting the build: $early. "
    - fail: {message: Authentication required, code: -32000}
