"""Kills, suspends and restarts Duebell's parts and servers at random, then checks the promise."""
