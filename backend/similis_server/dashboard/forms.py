"""The form of a study's settings."""

from typing import Any

from django import forms

from similis_server.studies.lifecycle import SETTING_NAMES
from similis_server.studies.models import Study


class SettingsForm(forms.ModelForm[Study]):
    class Meta:
        model = Study
        fields = SETTING_NAMES
        widgets = {"instructions": forms.Textarea(attrs={"rows": 4})}

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, label_suffix="", **options)
        for name in Study.LOCKED_ONCE_OPEN:
            self.fields[name].disabled = self.instance.state != Study.State.DRAFT

    def topics(self) -> dict[str, list[forms.BoundField]]:
        return {topic: [self[name] for name in names] for topic, names in Study.SETTINGS.items()}
