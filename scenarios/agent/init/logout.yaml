title: Log out (only with --allow-logout)
exercises: [auth.logout]
steps:
  - logout
