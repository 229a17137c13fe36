"""The form of a study's settings."""

from typing import Any

from django import forms

from similis_server.plates.options import PLATE_SETTINGS
from similis_server.studies.lifecycle import SETTING_NAMES
from similis_server.studies.models import Study


class SettingsForm(forms.ModelForm[Study]):
    class Meta:
        model = Study
        fields = SETTING_NAMES
        widgets = {"instructions": forms.Textarea(attrs={"rows": 4})}

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.label_suffix = ""
        for name in Study.LOCKED_ONCE_OPEN:
            self.fields[name].disabled = self.instance.state != Study.State.DRAFT
        if self.instance.kind == Study.Kind.PLATES:
            self.fields = {name: self.fields[name] for name in PLATE_SETTINGS}

    def topics(self) -> dict[str, list[forms.BoundField]]:
        return {
            topic: fields
            for topic, names in Study.SETTINGS.items()
            if (fields := [self[name] for name in names if name in self.fields])
        }
