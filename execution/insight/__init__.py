"""Read-only answers, as plain typed data, for pages and API alike. Each sees only what its user may see."""
