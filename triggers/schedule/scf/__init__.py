"""OpenText SCF schedules: `T II <start> <end> <interval>`."""
