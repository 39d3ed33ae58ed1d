"""The caller's own settings and tokens."""

from typing import Any

from django.contrib.auth import authenticate
from django.core.exceptions import ValidationError
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.models import Token, User
from operations import people
from scheduler_site.api.fields import Password
from scheduler_site.api.translation import Resource
from scheduler_site.api.views import Readable, Single


class ProfileSerializer(Resource):
    password = Password(help_text="A new one. It takes `current_password`.")
    current_password = Password()
    teams = serializers.SerializerMethodField()

    class Meta:
        model = User
        read_only_fields = ("username", "priority", "trusted", "is_superuser")
        fields = ("id", *read_only_fields, "teams", *people.OWN_FIELDS, "password", "current_password")

    def get_teams(self, user: User) -> list[int]:
        return list(user.teams.values_list("pk", flat=True))


class Profile(Single):
    serializer_class = ProfileSerializer

    def show(self, request: Request) -> Response:
        """Read your own profile."""
        return self.reply(self.actor)

    def change(self, request: Request) -> Response:
        """Change your own profile or password."""
        data = self.body(instance=self.actor)
        current = data.pop("current_password", None) or ""
        # Through the sign-in backends, so that guesses are throttled alike.
        if data.get("password") and not authenticate(request, username=self.actor.username, password=current):
            raise ValidationError({"current_password": "This is not your password, or there were too many wrong ones."})
        return self.reply(people.save_profile(self.actor, data))


class TokenSerializer(Resource):
    class Meta:
        model = Token
        fields = ("id", "name", "created_at", "expires_at")


class NewTokenSerializer(TokenSerializer):
    token = serializers.CharField(read_only=True, help_text="It is shown this once.")

    class Meta(TokenSerializer.Meta):
        fields = (*TokenSerializer.Meta.fields, "token")


class Tokens(Readable):
    queryset = Token.objects.all()
    serializer_class = TokenSerializer

    def visible(self, rows: Any) -> Any:
        return rows.filter(user=self.actor)

    @extend_schema(responses={201: NewTokenSerializer})
    def create(self, request: Request) -> Response:
        token, secret = people.create_token(self.actor, **self.body())
        return Response({**TokenSerializer(token).data, "token": secret}, status.HTTP_201_CREATED)

    def destroy(self, request: Request, **_: str) -> Response:
        people.revoke_token(self.actor, self.get_object())
        return Response(status=status.HTTP_204_NO_CONTENT)
