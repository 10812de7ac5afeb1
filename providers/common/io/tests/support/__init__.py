"""Real servers for tests to run against, all on loopback."""
