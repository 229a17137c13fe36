"""A researcher's own account, and the way back from a sign-in that has ended."""

from typing import Any

from django.contrib import messages
from django.contrib.auth.forms import PasswordChangeForm
from django.contrib.auth.models import User
from django.contrib.auth.views import PasswordChangeView, redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse, reverse_lazy

from similis_server.studies.models import Study


class PasswordForm(PasswordChangeForm):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.label_suffix = ""
        self.fields["new_password1"].help_text = "Eight characters or more, and not a common one."
        self.fields["new_password2"].help_text = ""


class AccountView(PasswordChangeView):
    form_class = PasswordForm
    template_name = "dashboard/account.html"
    success_url = reverse_lazy("account")

    def form_valid(self, form: PasswordChangeForm) -> HttpResponse:
        messages.success(self.request, "Your password is changed.")
        return super().form_valid(form)

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        if self.request.user.is_superuser:
            others = User.objects.exclude(username=self.request.user.get_username())
            context |= {"colleagues": others.order_by("username"), "studies": Study.objects.all()}
        return super().get_context_data(**context)


def stale_form(request: HttpRequest, reason: str = "") -> HttpResponse:
    """Answer a form whose CSRF token is refused, which is what an ended sign-in looks like."""
    page = reverse("study-list") if request.path == reverse("logout") else request.get_full_path()
    if request.path != reverse("login") and not request.user.is_authenticated:
        return redirect_to_login(page)
    messages.error(request, "Nothing was done, since the page had expired. Please try again.")
    return redirect(page)
