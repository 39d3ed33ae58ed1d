from html.parser import HTMLParser

from django.utils.datastructures import MultiValueDict

DAILY = {"when-kind": "daily", "daily-times": "09:00", "when-timezone": "UTC"}


class _Controls(HTMLParser):
    def __init__(self):
        super().__init__()
        self.values, self.options = MultiValueDict(), {}
        self._select = self._textarea = None
        self._in_template = False

    def handle_starttag(self, tag, attributes):
        found = dict(attributes)
        self._in_template |= tag == "template"
        name = None if self._in_template else found.get("name")
        if tag == "input" and name and (found["type"] not in ("checkbox", "radio") or "checked" in found):
            self.values.appendlist(name, found.get("value", "on" if found["type"] == "checkbox" else ""))
        elif tag == "select":
            self._select = name
        elif tag == "textarea":
            self._textarea = name
        elif tag == "option" and self._select:
            self.options.setdefault(self._select, []).append(found["value"])
            if "selected" in found or self._select not in self.values:
                self.values[self._select] = found["value"]

    def handle_data(self, text):
        if self._textarea:
            self.values[self._textarea] = text.removeprefix("\n")

    def handle_endtag(self, tag):
        self._in_template &= tag != "template"
        if tag in ("select", "textarea"):
            self._select = self._textarea = None


def controls(html):
    """`values` is what a browser would send for this markup, and `options` what each list offers."""
    parser = _Controls()
    parser.feed(html)
    return parser


def resubmit(client, url, changes=None):
    """Open a form and save it with these changes. None takes a tick away."""
    sent = dict(controls(client.get(url).text).values.lists()) | (changes or {})
    return client.post(url, {name: value for name, value in sent.items() if value is not None})


def stored(trigger):
    return type(trigger).objects.values().get(pk=trigger.pk)


def problems(response):
    return [(problem.get("label"), problem["message"]) for problem in response.context["problems"]]
