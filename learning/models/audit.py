import hashlib
from typing import TypedDict

from django.db import models

from sessions_app.models import Project


class StoredRule(TypedDict):
    line: int
    text: str
    guard: dict[str, list[str]]  # empty if the rule needs judgement


class FileReading(TypedDict):
    """What a model has made of one version of a file."""

    lines_read: int
    rules: list[StoredRule]
    failed: bool  # its last answer could not be used


class InstructionFile(models.Model):
    """An instruction file of a project that has been audited, redacted, as it was last seen."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    name = models.CharField(max_length=300)
    text = models.TextField(blank=True)  # empty while the file is gone
    dates = models.JSONField(default=list)  # when each line was written, in seconds since 1970; 0: before any session
    readings = models.JSONField(default=dict)  # a `FileReading` for each version that was read

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["project", "name"], name="one_file_a_name")]

    def __str__(self) -> str:
        return self.name

    @property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @property
    def version(self) -> str:
        return hashlib.sha256(self.text.encode()).hexdigest()[:12]

    @property
    def reading(self) -> FileReading:
        return self.readings.get(self.version) or FileReading(lines_read=0, rules=[], failed=False)

    @property
    def is_read(self) -> bool:
        return not any(map(str.strip, self.lines[self.reading["lines_read"] :]))

    def save_reading(self, reading: FileReading) -> None:
        self.readings[self.version] = reading
        self.save(update_fields=["readings"])
