from django.contrib.auth.views import LoginView, LogoutView
from django.urls import path

from similis_server.dashboard import plates, recruiting, results, sessions, setting_up, views

urlpatterns = [
    path("", views.study_list, name="study-list"),
    path("login/", LoginView.as_view(template_name="dashboard/login.html"), name="login"),
    path("logout/", LogoutView.as_view(), name="logout"),
    path("new/", setting_up.new_study, name="new-study"),
    path("imports/<int:number>/", setting_up.import_progress, name="import"),
    path("studies/<slug:slug>/", views.overview, name="study-overview"),
    path("studies/<slug:slug>/images/", setting_up.images, name="study-images"),
    path("studies/<slug:slug>/settings/", setting_up.edit_settings, name="study-settings"),
    path("studies/<slug:slug>/sessions/", sessions.session_list, name="study-sessions"),
    path(
        "studies/<slug:slug>/sessions/<int:number>/",
        sessions.session_detail,
        name="study-sessions-one",
    ),
    *plates.urlpatterns,
    *recruiting.urlpatterns,
    *results.urlpatterns,
]
