"""Settings of Django REST framework and drf-spectacular."""

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["scheduler_site.api.authentication.BearerToken"],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_PARSER_CLASSES": ["scheduler_site.api.bodies.ObjectParser"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "scheduler_site.api.bodies.LenientNegotiation",
    "DEFAULT_PAGINATION_CLASS": "scheduler_site.api.lists.Cursor",
    "DEFAULT_FILTER_BACKENDS": ["scheduler_site.api.lists.KnownFilters"],
    "DEFAULT_METADATA_CLASS": None,
    "DEFAULT_SCHEMA_CLASS": "scheduler_site.api.schema.AutoSchema",
    "EXCEPTION_HANDLER": "scheduler_site.api.errors.handle",
    "URL_FORMAT_OVERRIDE": None,
}

SPECTACULAR_SETTINGS = {
    "TITLE": "Duebell",
    "VERSION": "1",
    "DESCRIPTION": "Instants are UTC. Users are named by username, and all else by id. An unknown field is refused.",
    "SCHEMA_PATH_PREFIX": "/api/v1/",
    "COMPONENT_SPLIT_REQUEST": True,
    "SERVE_AUTHENTICATION": [],
    # Choices stay beside their fields, where a reader looks for them.
    "POSTPROCESSING_HOOKS": [],
    "ENUM_GENERATE_CHOICE_DESCRIPTION": False,
    "SORT_OPERATIONS": False,
}
