from django.core.exceptions import ValidationError
from django.core.management.base import CommandError

from accounts.models import User
from operations.checks import find_user


def user_named(username: str) -> User:
    try:
        return find_user(username, "username")
    except ValidationError as error:
        raise CommandError(error.messages[0]) from None
