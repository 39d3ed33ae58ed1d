"""One attempt of one run, on a worker's thread. It writes to memory; the worker's recorder saves."""
