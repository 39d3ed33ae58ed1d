"""The words of the table of routes: who gets which answer, and the kinds of request."""

from typing import NamedTuple

OK, SIGN_IN, NO_EFFECT = "ok", "sign in", "no effect"

# fmt: off
ROLES =         ("anonymous", "stranger", "viewer",  "runner",  "editor", "owner", "administrator")
ANYONE =        (OK,          OK,         OK,        OK,        OK,       OK,      OK)
SIGNED_IN =     (SIGN_IN,     OK,         OK,        OK,        OK,       OK,      OK)
VIEW =          (SIGN_IN,     404,        OK,        OK,        OK,       OK,      OK)
RUN =           (SIGN_IN,     404,        403,       OK,        OK,       OK,      OK)
EDIT =          (SIGN_IN,     404,        403,       403,       OK,       OK,      OK)
OWN =           (SIGN_IN,     404,        403,       403,       403,      OK,      OK)
ADMINISTRATOR = (SIGN_IN,     403,        403,       403,       403,      403,     OK)
NOBODY =        (404,         404,        404,       404,       404,      404,     404)
# What cannot be shared, such as a token.
PERSONAL =      (SIGN_IN,     404,        404,       404,       404,      OK,      OK)
HOLDER_ALONE =  (SIGN_IN,     404,        404,       404,       404,      OK,      404)
# A body or a query that refers to what the caller may not use is bad input.
REFERS_TO_SEE = (SIGN_IN,     400,        OK,        OK,        OK,       OK,      OK)
REFERS_TO_USE = (SIGN_IN,     400,        400,       OK,        OK,       OK,      OK)
# Of many jobs or alerts, those that the caller has no right to are left alone.
RUN_EACH =      (SIGN_IN,     NO_EFFECT,  NO_EFFECT, OK,        OK,       OK,      OK)
EDIT_EACH =     (SIGN_IN,     NO_EFFECT,  NO_EFFECT, NO_EFFECT, OK,       OK,      OK)
# fmt: on


def but(answers, **others):
    return tuple(others.get(role, answer) for role, answer in zip(ROLES, answers, strict=True))


class Request(NamedTuple):
    method: str
    # Braces name things of the world.
    path: str
    answers: tuple
    body: dict | None = None
    saves: bool = False
    paused: bool = False


def reads(answers, *paths):
    return [Request("GET", path, answers) for path in paths]


def forms(answers, *paths):
    """Pages that show a form, and show it again when it is sent empty."""
    return [Request(method, path, answers) for path in paths for method in ("GET", "POST")]


def asks(answers, path, body=None):
    """A POST that saves nothing."""
    return [Request("POST", path, answers, body)]


def changes(answers, *paths, method="POST", paused=False, **body):
    """A good request, which saves something for those who may make it."""
    return [Request(method, path, answers, body, saves=True, paused=paused) for path in paths]
