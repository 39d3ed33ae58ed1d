"""Users and teams."""

import re
from typing import Any

import django_filters
from django.http import Http404
from rest_framework import serializers

from accounts.models import Team, User
from common.validation import storable
from operations import people
from scheduler_site.api.authentication import Administrators
from scheduler_site.api.fields import Password, Username
from scheduler_site.api.lists import TextFilter, TruthFilter
from scheduler_site.api.translation import Resource
from scheduler_site.api.views import ID, Editable


class UserSerializer(Resource):
    volatile = ("last_login",)

    password = Password()

    class Meta:
        model = User
        fields = (
            "id",
            "username",
            "password",
            *(name for name in people.ADMIN_FIELDS if name != "username"),
            "last_login",
        )
        read_only_fields = ("last_login",)


class UserFilters(django_filters.FilterSet):
    username = TextFilter(lookup_expr="iexact")
    search = TextFilter("username", "icontains", help_text="Part of the username.")
    is_active = TruthFilter()
    trusted = TruthFilter()


class Users(Editable):
    queryset = User.objects.all()
    serializer_class = UserSerializer
    filterset_class = UserFilters
    permission_classes = [Administrators]
    lookup_field = "username"
    lookup_value_regex = "[^/]{1,150}"
    saver = staticmethod(people.save_user)
    deleter = staticmethod(people.delete_user)

    def visible(self, rows: Any) -> Any:
        return rows

    def get_object(self) -> User:
        """By username, or else by id."""
        name = self.kwargs["username"]
        found = User.objects.filter(username__iexact=name).first() if storable(name) else None
        if found is None and re.fullmatch(ID, name):
            found = User.objects.filter(pk=name).first()
        if found is None:
            raise Http404
        return found


class Members(serializers.ListField):
    child = Username()

    def to_representation(self, data: Any) -> list[Any]:
        return super().to_representation(data.all())


class TeamSerializer(Resource):
    members = Members(required=False)

    class Meta:
        model = Team
        fields = ("id", "name", "members")


class TeamFilters(django_filters.FilterSet):
    name = TextFilter(lookup_expr="iexact")


class Teams(Editable):
    queryset = Team.objects.prefetch_related("members")
    serializer_class = TeamSerializer
    filterset_class = TeamFilters
    permission_classes = [Administrators]
    saver = staticmethod(people.save_team)
    deleter = staticmethod(people.delete_team)

    def visible(self, rows: Any) -> Any:
        return rows
