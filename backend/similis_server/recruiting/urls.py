from django.urls import path

from similis_server.recruiting import views

urlpatterns = [
    path("s/<slug:slug>/", views.study_page, name="participate"),
    path("s/<slug:slug>/withdraw/", views.withdrawal_page, name="withdraw"),
]
