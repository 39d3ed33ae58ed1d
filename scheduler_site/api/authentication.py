from rest_framework.authentication import TokenAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.permissions import BasePermission
from rest_framework.request import Request

from accounts.models import Token, User
from operations.checks import require_admin


class BearerToken(TokenAuthentication):
    """The only way in. A browser's session counts for nothing, so no other site can forge a request."""

    keyword = "Bearer"

    def authenticate_credentials(self, key: str) -> tuple[User, None]:
        user = Token.user_of(key)
        if user is None:
            raise AuthenticationFailed("This token is unknown, revoked or expired, or its user is deactivated.")
        return user, None


class Administrators(BasePermission):
    def has_permission(self, request: Request, view: object) -> bool:
        if isinstance(request.user, User):
            require_admin(request.user)
        return request.user.is_authenticated
