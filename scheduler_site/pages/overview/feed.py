"""A secret address for calendar programs, which cannot sign in.

It is the signed id of one of the user's tokens, whose own secret is thrown away. So it opens nothing else, and
revoking the token ends it.
"""

from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.core.signing import BadSignature, Signer
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from accounts.models import Token, User
from common.db import writing
from operations import people
from operations.checks import id_of
from scheduler_site.pages.lookup import actor
from scheduler_site.pages.overview import ical

TOKEN_NAME = "Calendar feed"


def _signer(token: Token) -> Signer:
    return Signer(salt=f"duebell.feed.{token.digest}", sep="/")


def _tokens(user: User) -> QuerySet[Token]:
    return user.tokens.filter(name=TOKEN_NAME, expires_at=None)


@never_cache
@require_safe
def subscribe(request: HttpRequest) -> HttpResponse:
    token = _tokens(actor(request)).first()
    address = token and request.build_absolute_uri(f"/forecast/feed/{_signer(token).sign(str(token.pk))}.ics")
    return render(request, "overview/feed.html", {"address": address, "days": ical.DAYS, "most": ical.MOST_EVENTS})


@require_POST
def change(request: HttpRequest, renew: bool) -> HttpResponse:
    user = actor(request)
    with writing():
        old = list(_tokens(user))
        for token in old:
            people.revoke_token(user, token)
        if renew:
            people.create_token(user, TOKEN_NAME)
    if old:
        messages.success(request, "The old address no longer works.")
    return redirect("/forecast/feed/")


@login_not_required
@never_cache
@require_safe
def feed(request: HttpRequest, pk: int, signature: str) -> HttpResponse:
    token = Token.objects.select_related("user").filter(pk=id_of(pk), user__is_active=True).first()
    if token is None or token.expired:
        raise Http404
    try:
        _signer(token).unsign(f"{pk}/{signature}")
    except BadSignature:
        raise Http404 from None
    return HttpResponse(ical.calendar_of(token.user, timezone.now()), content_type="text/calendar; charset=utf-8")
