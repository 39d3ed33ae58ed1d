"""Celery carries nudges from dispatchers to workers. One may be lost or doubled: the database is the only truth."""
