"""How actions and conditions reach processes, databases, HTTP services and channels."""
