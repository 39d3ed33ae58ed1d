"""How a run changes state.

Everything here runs in the caller's transaction, which holds the lock of each job concerned. That lock is what
makes overlap rules and joins exact. Locks are taken in one order: jobs by id, then their triggers and runs.
"""
