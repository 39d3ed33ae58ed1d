"""A module for each area, with its serializers, filters and views."""
