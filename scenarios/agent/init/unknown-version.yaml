title: The client asks for a version that does not exist
exercises: [init.version]
steps:
  - initialize: {version: 65535}
  - take_offer
