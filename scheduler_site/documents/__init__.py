"""Files in and out: definitions as YAML, and crontabs. They only translate; every change goes through `operations`."""
