from typing import Any

import django_filters

from jobs.models import Target
from jobs.models.targets import valid_mask
from operations import targets
from scheduler_site.api.fields import Object, Username
from scheduler_site.api.lists import TextFilter, UsernameFilter
from scheduler_site.api.routes.sharing import Shareable
from scheduler_site.api.translation import Resource
from scheduler_site.api.views import Editable


class TargetSerializer(Resource):
    owner = Username()
    attributes = Object()

    class Meta:
        model = Target
        fields = ("id", "path", "attributes", "owner")


class TargetFilters(django_filters.FilterSet):
    path = TextFilter()
    search = TextFilter("path", "icontains", help_text="Part of the path.")
    owner = UsernameFilter("owner")
    mask = TextFilter(method="matching", validators=[valid_mask], help_text="The matches that you may use.")

    def matching(self, rows: Any, _: str, mask: str) -> Any:
        return rows & Target.matching(mask, self.request.user)


class Targets(Shareable, Editable):
    queryset = Target.objects.select_related("owner")
    serializer_class = TargetSerializer
    filterset_class = TargetFilters
    saver = staticmethod(targets.save_target)
    deleter = staticmethod(targets.delete_target)
