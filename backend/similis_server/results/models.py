"""The networks that are scored against a study, their leaderboard, and the study's releases."""

from django.db import models

from similis_server.studies.models import Study, random_key

MOST_NOTE_CHARACTERS = 200


class Progressing(models.Model):
    """Something that a worker makes."""

    class State(models.TextChoices):
        WORKING = "working"
        READY = "ready"
        FAILED = "failed"

    key = models.CharField(max_length=24, default=random_key, editable=False)
    state = models.CharField(max_length=10, choices=State, default=State.WORKING)
    error = models.TextField(blank=True)

    class Meta:
        abstract = True


class Network(Progressing):
    """A source of image features. It is ready once it has them."""

    class Source(models.TextChoices):
        HUB = "hub", "Hugging Face"
        FILE = "file", "Uploaded features"

    study = models.ForeignKey(Study, models.CASCADE, related_name="networks")
    name = models.CharField(max_length=200)
    source = models.CharField(max_length=10, choices=Source)
    upload = models.CharField(max_length=300, blank=True, editable=False)
    feature_files = models.JSONField(default=list, editable=False)
    done = models.PositiveIntegerField(default=0, help_text="Images that have features.")
    total = models.PositiveIntegerField(default=0, help_text="Images that need them.")

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["study", "name"], name="one_network_a_name")]

    def __str__(self) -> str:
        return self.name

    @property
    def folder(self) -> str:
        return f"{self.study.folder}/networks/{self.key}"

    @property
    def job_group(self) -> str:
        return f"network {self.pk}"


class Leaderboard(Progressing):
    """The last scores of a study's networks. They stand while new ones are worked out."""

    study = models.OneToOneField(Study, models.CASCADE, related_name="leaderboard")
    rows = models.JSONField(default=list, editable=False)
    judgments = models.PositiveIntegerField(default=0, help_text="That the rows were scored on.")
    scored_at = models.DateTimeField(null=True, blank=True)
    inputs_digest = models.CharField(max_length=64, blank=True, editable=False)
    work_files = models.JSONField(default=dict, editable=False)

    def __str__(self) -> str:
        return f"leaderboard of {self.study}"

    @property
    def folder(self) -> str:
        return f"{self.study.folder}/leaderboard/{self.key}"

    @property
    def job_group(self) -> str:
        return f"leaderboard {self.pk}"


class Release(Progressing):
    """A numbered archive of a study. Once it is ready, nothing changes or deletes it."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="releases")
    number = models.PositiveIntegerField()
    note = models.CharField(
        max_length=MOST_NOTE_CHARACTERS, blank=True, help_text="Goes into the archive."
    )
    created_at = models.DateTimeField(auto_now_add=True)
    work_files = models.JSONField(default=dict, editable=False)
    file = models.CharField(max_length=300, blank=True, editable=False)
    size = models.PositiveBigIntegerField(default=0, help_text="Of the archive, in bytes.")
    sha256 = models.CharField(max_length=64, blank=True, help_text="Of the archive.")
    judgments = models.PositiveIntegerField(default=0, help_text="Probe trials included.")
    methods = models.TextField(blank=True, help_text="A paragraph for a paper.")

    class Meta:
        ordering = ["study_id", "number"]
        constraints = [
            models.UniqueConstraint(fields=["study", "number"], name="one_release_a_number")
        ]

    def __str__(self) -> str:
        return f"release {self.number}"

    @property
    def folder(self) -> str:
        return f"{self.study.folder}/releases/{self.key}"

    @property
    def job_group(self) -> str:
        return f"release {self.pk}"

    @property
    def file_name(self) -> str:
        return f"{self.study.slug}-release-{self.number}.zip"
