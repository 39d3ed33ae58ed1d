"""Settings of Django REST framework and drf-spectacular."""
