from django.contrib.auth.views import LoginView, LogoutView
from django.urls import path

from similis_server.dashboard import plates, recruiting, results, views

urlpatterns = [
    path("", views.study_list, name="study-list"),
    path("login/", LoginView.as_view(template_name="dashboard/login.html"), name="login"),
    path("logout/", LogoutView.as_view(), name="logout"),
    path("studies/<slug:slug>/", views.overview, name="study"),
    path("studies/<slug:slug>/live/", views.live, name="study-live"),
    path("studies/<slug:slug>/settings/", views.edit_settings, name="study-settings"),
    path("studies/<slug:slug>/state/", views.change_state, name="study-state"),
    path("studies/<slug:slug>/round/", views.run_round, name="study-round"),
    *plates.urlpatterns,
    *recruiting.urlpatterns,
    *results.urlpatterns,
]
