from array import array
from typing import Any

from django.db import models
from django.db.backends.base.base import BaseDatabaseWrapper

from sessions_app.models import Session


class VectorField(models.BinaryField[bytes, bytes]):
    """The bytes of float32 numbers. PostgreSQL holds an array, which pgvector can index whatever its length."""

    def db_type(self, connection: BaseDatabaseWrapper) -> str | None:
        return "real[]" if connection.vendor == "postgresql" else super().db_type(connection)

    def get_internal_type(self) -> str:
        return "BinaryField"

    def get_db_prep_value(self, value: Any, connection: BaseDatabaseWrapper, prepared: bool = False) -> Any:
        return array("f", value).tolist() if connection.vendor == "postgresql" else value

    def from_db_value(self, value: Any, *_: object) -> Any:
        return array("f", value).tobytes() if isinstance(value, list) else value


class Passage(models.Model):
    """A paragraph or so of one turn. The database keeps a text index of `terms`: see `search.text_index`."""

    session = models.ForeignKey(Session, models.CASCADE, related_name="+")
    key = models.BigIntegerField()  # a digest of the role, uuid, text and starts
    weight = models.FloatField()
    role = models.CharField(max_length=12)
    uuid = models.CharField(max_length=200)
    text = models.TextField()
    terms = models.TextField()
    starts = models.JSONField(null=True, blank=True)  # [offset in the text, event's key] of each event in it

    class Meta:
        # With this index, counting matches by session need not read the long rows.
        indexes = [models.Index(fields=["id", "session", "weight"], name="passage_weights")]

    def __str__(self) -> str:
        return self.text[:80]


class IndexedSize(models.Model):
    """How much of a session is indexed. A word counts for less in a long session."""

    session = models.OneToOneField(Session, models.CASCADE, primary_key=True, related_name="indexed_size")
    size = models.FloatField()

    def __str__(self) -> str:
        return f"indexed size of {self.session}"


class TouchedFile(models.Model):
    """A file that a session, or one of its subagents, read or changed."""

    session = models.ForeignKey(Session, models.CASCADE, related_name="+")
    path = models.TextField()

    def __str__(self) -> str:
        return self.path


class ChunkKind(models.TextChoices):
    USER = "user"
    ASSISTANT = "assistant"
    COMBINED = "combined"
    SUMMARY = "summary"


class ChunkVector(models.Model):
    """The embedding of one chunk of a session."""

    session = models.ForeignKey(Session, models.CASCADE, related_name="+")
    key = models.BigIntegerField()  # a digest of the chunk and the model
    kind = models.CharField(max_length=12, choices=ChunkKind)
    model = models.CharField(max_length=200)
    uuid = models.CharField(max_length=200)
    vector = models.BinaryField()

    def __str__(self) -> str:
        return f"{self.kind} {self.uuid}"


class SessionVector(models.Model):
    """The mean of a session's combined chunks, weighted by their tokens."""

    session = models.OneToOneField(Session, models.CASCADE, related_name="+")
    model = models.CharField(max_length=200)
    vector = VectorField()

    def __str__(self) -> str:
        return f"vector of {self.session}"
