"""Forms whose change is shown first, and made only when the same change is sent again."""

import base64
import hashlib
import json
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.utils.http import content_disposition_header
from django.utils.text import slugify

from common import tables


def fingerprint(*shown: object) -> str:
    """The value of the button `reviewed`, which confirms just what the page showed."""
    return hashlib.sha256(json.dumps(shown, default=str, sort_keys=True).encode()).hexdigest()


def is_confirmed(request: HttpRequest, review: str) -> bool:
    return request.POST.get("reviewed") == review


class UploadForm(forms.Form):
    """A browser forgets a chosen file, so the page carries it from preview to import. It cleans to `content`."""

    file = forms.FileField(required=False, allow_empty_file=True)
    encoding = forms.ChoiceField(choices=list(tables.ENCODINGS.items()), required=False)
    kept = forms.CharField(required=False, widget=forms.HiddenInput)
    kept_name = forms.CharField(required=False, widget=forms.HiddenInput)

    def clean(self) -> dict[str, Any]:
        if upload := self.cleaned_data.get("file"):
            content, name = upload.read(tables.MAX_BYTES + 1), upload.name
        else:
            try:
                content, name = base64.b64decode(self.cleaned_data.get("kept", "")), self.cleaned_data.get("kept_name")
            except ValueError:
                content = name = None
        if not name:
            raise forms.ValidationError({"file": "Choose a file."})
        if len(content) <= tables.MAX_BYTES:
            data = self.data.copy()  # type: ignore[attr-defined]
            data["kept"], data["kept_name"] = base64.b64encode(content).decode(), name
            self.data = data
            self.fields["file"].help_text = "Choose another file only to replace the one that you sent."
        return self.cleaned_data | {"content": content}


def download(content: bytes, name: str, extension: str, content_type: str) -> HttpResponse:
    disposition = content_disposition_header(True, f"{slugify(name, allow_unicode=True) or 'export'}.{extension}")
    return HttpResponse(content, f"{content_type}; charset=utf-8", headers={"Content-Disposition": disposition})
