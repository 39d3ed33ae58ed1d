import hashlib

from django.db import models
from django.utils import timezone

from accounts.models.users import User
from common.validation import one_line


class Token(models.Model):
    """An API token. Only its digest is kept; 256 random bits need no slow hash."""

    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=100, validators=[one_line])
    digest = models.CharField(max_length=64, unique=True, editable=False)
    created_at = models.DateTimeField(default=timezone.now, editable=False)
    expires_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.name

    @staticmethod
    def digest_of(secret: str) -> str:
        return hashlib.sha256(secret.encode()).hexdigest()

    @classmethod
    def user_of(cls, secret: str) -> User | None:
        token = cls.objects.select_related("user").filter(digest=cls.digest_of(secret), user__is_active=True).first()
        return token.user if token and not token.expired else None

    @property
    def expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= timezone.now()
