"""The worker process: it claims runs, executes them on threads and records what they do."""
