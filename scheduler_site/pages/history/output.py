"""A run's log and files. No request holds more than a piece of a log."""

from collections.abc import Iterator

from django import forms
from django.db.models import Q, QuerySet
from django.db.models.functions import Length
from django.http import HttpRequest, HttpResponse, JsonResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_safe

from execution.models import LogChunk, Run
from operations.checks import id_of
from scheduler_site.pages.lookup import reach

PIECE_CHARACTERS = 500_000
PIECE_CHUNKS = 2000
# How much the page opens with: the end of the log, and always a whole attempt's. See static/js/run-log.js.
OPENING_CHARACTERS = 4_000_000

# A chunk's attempt and its number in that attempt.
Place = tuple[int, int]


class PieceQuery(forms.Form):
    attempt = forms.IntegerField(required=False, min_value=1, max_value=1000)
    after = forms.RegexField(r"\A[0-9]{1,4}-[0-9]{1,9}\Z", required=False)


@require_safe
def log_piece(request: HttpRequest, pk: int) -> JsonResponse:
    """What follows the place `after`, of one attempt or of all."""
    # The run is read first: if it had finished by then, no chunk can come after those read below.
    run, query = reach(request, Run, pk), PieceQuery(request.GET)
    if not query.is_valid():
        return JsonResponse(query.errors, status=400)
    attempt, after = query.cleaned_data["attempt"], query.cleaned_data["after"]
    chunks = run.chunks.filter(attempt=attempt) if attempt else run.chunks.all()
    start = _place(after) if after else _opening(chunks)
    text, (last_attempt, number) = _piece(chunks, start)
    more = _following(chunks, (last_attempt, number)).exists()
    return JsonResponse(
        {
            "text": text,
            "after": f"{last_attempt}-{number}",
            "more": more,
            "finished": run.finished and not more,
            "attempts": run.attempt,
            "skipped": not after and start != (0, 0),
        },
        json_dumps_params={"ensure_ascii": False},
    )


@require_safe
def log_file(request: HttpRequest, pk: int) -> StreamingHttpResponse:
    chunks = reach(request, Run, pk).chunks.all()

    def pieces() -> Iterator[str]:
        place = (0, 0)
        while True:
            text, place = _piece(chunks, place)
            if not text:
                return
            yield text

    headers = _download_headers(f"run-{pk}.log")
    return StreamingHttpResponse(pieces(), content_type="text/plain; charset=utf-8", headers=headers)


@require_safe
def kept_file(request: HttpRequest, pk: int, file_id: int) -> HttpResponse:
    kept = get_object_or_404(reach(request, Run, pk).files, pk=id_of(file_id))
    name = "".join(letter if letter.isprintable() and letter not in "/\\" else "_" for letter in kept.name)
    return HttpResponse(bytes(kept.content), content_type="application/octet-stream", headers=_download_headers(name))


def _download_headers(name: str) -> dict[str, str]:
    # A job wrote the content, so no browser may treat it as a page of this site.
    return {
        "Content-Disposition": str(content_disposition_header(True, name)),
        "Content-Security-Policy": "default-src 'none'; sandbox",
        "Cache-Control": "private, no-store",
    }


def _place(text: str) -> Place:
    attempt, number = text.split("-")
    return int(attempt), int(number)


def _following(chunks: QuerySet[LogChunk], place: Place) -> QuerySet[LogChunk]:
    attempt, number = place
    later = chunks.filter(Q(attempt__gt=attempt) | Q(number__gt=number), attempt__gte=attempt)
    return later.order_by("attempt", "number")


def _piece(chunks: QuerySet[LogChunk], place: Place) -> tuple[str, Place]:
    texts, size = [], 0
    following = _following(chunks, place).values_list("attempt", "number", "text")[:PIECE_CHUNKS]
    for attempt, number, text in following.iterator(chunk_size=20):
        texts.append(text)
        size, place = size + len(text), (attempt, number)
        if size >= PIECE_CHARACTERS:
            break
    return "".join(texts), place


def _opening(chunks: QuerySet[LogChunk]) -> Place:
    size = 0
    backwards = chunks.order_by("-attempt", "-number").values_list("attempt", "number", Length("text"))
    for attempt, number, length in backwards.iterator(chunk_size=100):
        size += length
        if size > OPENING_CHARACTERS:
            return attempt, number
    return 0, 0
