"""The one-time link that creates the first administrator. It is dead once there is one."""

from datetime import timedelta

from django.core import signing

from accounts.models import User

_SALT = "first administrator"
GOOD_FOR = timedelta(days=1)


def is_needed() -> bool:
    return not User.objects.filter(is_superuser=True).exists()


def new_path() -> str:
    return f"/setup/{signing.dumps('setup', salt=_SALT).replace(':', '.')}/"


def accepts(token: str) -> bool:
    try:
        signing.loads(token.replace(".", ":"), salt=_SALT, max_age=GOOD_FOR)
    except signing.BadSignature:
        return False
    return is_needed()
