"""Forms for grants and tokens. An empty field never means "all clusters" or "never expires"; those must be chosen."""

from datetime import timedelta
from typing import Any

from django import forms
from django.utils import timezone

from dashboard.config.access import DEFAULT_TOKEN_DAYS
from dashboard.models.access import Grant, Role, Token

AT_A_TIME, NEVER = "time", "never"


class GrantForm(forms.ModelForm):  # type: ignore[type-arg]
    role = forms.TypedChoiceField(
        choices=[("", "---------"), *Role.choices], coerce=int, error_messages={"required": "Choose a role."}
    )
    clusters = forms.CharField(
        help_text="Such as: dev, prod-*. For all: *",
        widget=forms.TextInput({"placeholder": "dev, prod-*, or * for all", "size": 30}),
        error_messages={"required": "Name the clusters, or give * for all."},
    )
    namespaces = forms.CharField(
        help_text="Such as: shop, team-*. For all: *",
        widget=forms.TextInput({"placeholder": "shop, team-*, or * for all", "size": 30}),
        error_messages={"required": "Name the namespaces, or give * for all."},
    )

    class Meta:
        model = Grant
        fields = ("user", "group", "token", "role", "clusters", "namespaces")

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.empty_permitted = False  # or Django drops an untouched row, and reports success
        if self.instance.pk:
            self.initial.update(clusters=self.instance.clusters or "*", namespaces=self.instance.namespaces or "*")


class TokenForm(forms.ModelForm):  # type: ignore[type-arg]
    lifetime = forms.ChoiceField(
        label="Expires",
        initial=str(DEFAULT_TOKEN_DAYS),
        choices=[
            *((str(days), f"In {days} days") for days in (7, 30, DEFAULT_TOKEN_DAYS, 365)),
            (AT_A_TIME, "At the time below"),
            (NEVER, "Never"),
        ],
    )

    class Meta:
        model = Token
        fields = ("name", "expires_at")

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.instance.pk:
            self.initial["lifetime"] = AT_A_TIME if self.instance.expires_at else NEVER

    def clean(self) -> None:
        if self.has_error("lifetime") or self.has_error("expires_at"):
            return
        lifetime, typed = self.cleaned_data["lifetime"], self.cleaned_data["expires_at"]
        is_new_time = typed and "expires_at" in self.changed_data
        if is_new_time and typed <= timezone.now():
            self.add_error("expires_at", "That time has passed. To stop a token now, revoke it.")
        elif is_new_time and lifetime != AT_A_TIME:
            self.add_error("expires_at", "Choose “At the time below” to use this time, or leave it empty.")
        elif lifetime == AT_A_TIME and not typed:
            self.add_error("expires_at", "Give a time, or choose another way to expire.")
        elif lifetime == AT_A_TIME:
            self.cleaned_data["expires_at"] = typed if is_new_time else self.instance.expires_at
        else:
            self.cleaned_data["expires_at"] = None if lifetime == NEVER else timezone.now() + timedelta(int(lifetime))
