from rest_framework import serializers

from calendars.days import WEEKDAYS
from calendars.models import Calendar
from operations import calendars
from scheduler_site.api.fields import Dates, Texts, TextsByName, Username
from scheduler_site.api.lists import OwnedFilters
from scheduler_site.api.routes.sharing import Shareable
from scheduler_site.api.translation import Resource
from scheduler_site.api.views import Editable


class RuleSerializer(serializers.Serializer):
    """A holiday in every month, or in one `month`: on a `day`, or on the `nth` `weekday`. -1 is the last."""

    name = serializers.CharField(required=False)
    month = serializers.IntegerField(required=False, min_value=1, max_value=12)
    day = serializers.IntegerField(required=False, min_value=-1, max_value=31)
    weekday = serializers.ChoiceField(WEEKDAYS, required=False)
    nth = serializers.IntegerField(required=False, min_value=-1, max_value=5)


class CalendarSerializer(Resource):
    owner = Username(allow_null=True)
    weekend = Texts(help_text="`mon` to `sun`.")
    holidays = Dates()
    holiday_names = TextsByName(help_text="A name for any of `holidays`, by date.")
    workdays = Dates()
    rules = RuleSerializer(many=True, required=False)

    class Meta:
        model = Calendar
        fields = ("id", *calendars.PLAIN_FIELDS, "owner", "is_default")


class Calendars(Shareable, Editable):
    queryset = Calendar.objects.select_related("owner")
    serializer_class = CalendarSerializer
    filterset_class = OwnedFilters
    saver = staticmethod(calendars.save_calendar)
    deleter = staticmethod(calendars.delete_calendar)
