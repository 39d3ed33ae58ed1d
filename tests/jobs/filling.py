"""Fill in a page's form through the test client, sending what a browser would."""

from html import unescape
from html.parser import HTMLParser

from django.test import Client
from django.utils.html import strip_tags


class _Controls(HTMLParser):
    def __init__(self):
        super().__init__()
        self.values, self.inside, self.open = {}, [], None

    def handle_starttag(self, tag, attributes):
        attrs = dict(attributes)
        if tag == "template":
            self.inside.append(tag)
        if self.inside or "disabled" in attrs:
            return
        if tag == "option" and self.open:
            if "selected" in attrs or self.open not in self.values:
                self.values[self.open] = [attrs.get("value") or ""]
        elif "name" not in attrs:
            return
        elif tag == "input" and attrs.get("type") in ("checkbox", "radio"):
            if "checked" in attrs:
                self.values.setdefault(attrs["name"], []).append(attrs.get("value", "on"))
        elif tag == "input":
            self.values.setdefault(attrs["name"], []).append(attrs.get("value") or "")
        elif tag in ("select", "textarea"):
            self.open = attrs["name"]

    def handle_data(self, text):
        if self.open and self.lasttag == "textarea":
            self.values[self.open] = [text.removeprefix("\n").replace("\r\n", "\n").replace("\n", "\r\n")]

    def handle_endtag(self, tag):
        if tag == "template":
            self.inside.pop()
        elif tag in ("select", "textarea"):
            self.open = None


def shown_in(response):
    parser = _Controls()
    parser.feed(response.text)
    return parser.values


def text_of(response):
    return " ".join(unescape(strip_tags(response.text)).split())


def client_of(user):
    client = Client()
    client.force_login(user, backend="django.contrib.auth.backends.ModelBackend")
    return client


def submit(user, path, changes=None, **rows):
    """Open a form, change some fields, add `rows` to the formsets of those prefixes, and send it."""
    client = client_of(user)
    opened = client.get(path)
    assert opened.status_code == 200
    data = shown_in(opened) | (changes or {})
    for prefix, added in rows.items():
        start = int(data[f"{prefix}-TOTAL_FORMS"][0])
        data[f"{prefix}-TOTAL_FORMS"] = start + len(added)
        for index, row in enumerate(added, start):
            data |= {f"{prefix}-{index}-{name}": value for name, value in row.items()}
    return client.post(path, data)


def problems(response):
    assert response.status_code == 200
    summary = response.text.partition('class="error-summary')[2].partition("</ul>")[0]
    return [" ".join(unescape(strip_tags(item)).split()) for item in summary.split("<li>")[1:]]


def saved(response, model):
    assert response.status_code == 302, problems(response)
    return model.objects.get(pk=response.url.split("/")[2])
