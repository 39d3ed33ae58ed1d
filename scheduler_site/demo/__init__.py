"""Working examples for an empty instance. They need no outside service."""
