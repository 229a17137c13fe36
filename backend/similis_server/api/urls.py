from csp.constants import UNSAFE_INLINE
from csp.decorators import csp_update
from django.urls import path
from drf_spectacular.views import SpectacularSwaggerSplitView

from similis_server.api import (
    charts,
    imports,
    plates,
    recruiting,
    researchers,
    results,
    rounds,
    schema,
    session_review,
    sessions,
    stimuli,
    studies,
    trials,
)

# Swagger UI styles itself inline; its scripts stay under the strict policy.
docs = csp_update({"style-src": ["'self'", UNSAFE_INLINE]})(SpectacularSwaggerSplitView.as_view())

urlpatterns = [
    path("schema/", schema.SchemaView.as_view(), name="schema"),
    path("docs/", docs, name="api-docs"),
    path("studies/<slug:slug>/sessions/", sessions.StartView.as_view()),
    path("session/trials/", trials.TrialsView.as_view()),
    path("session/answers/<int:position>/", trials.AnswerView.as_view()),
    path("session/finish/", sessions.FinishView.as_view()),
    path("studies/", imports.StudyListView.as_view(), name="api-studies"),
    path("imports/<int:number>/", imports.ImportView.as_view()),
    path("studies/<slug:slug>/", studies.StudyView.as_view(), name="api-study"),
    path("studies/<slug:slug>/stimuli/", stimuli.StimuliView.as_view(), name="api-stimuli"),
    path("studies/<slug:slug>/charts/", charts.ChartsView.as_view(), name="charts"),
    path("studies/<slug:slug>/review/", session_review.SessionListView.as_view()),
    path(
        "studies/<slug:slug>/review/<int:number>/",
        session_review.SessionReviewView.as_view(),
        name="api-review",
    ),
    path("studies/<slug:slug>/rounds/", rounds.RoundsView.as_view(), name="api-rounds"),
    path("studies/<slug:slug>/neighbours/", rounds.NeighboursView.as_view(), name="neighbours"),
    path("studies/<slug:slug>/starter/", stimuli.StarterView.as_view(), name="api-starter"),
    path(
        "studies/<slug:slug>/researchers/",
        researchers.ResearchersView.as_view(),
        name="api-researchers",
    ),
    path(
        "studies/<slug:slug>/researchers/<str:username>/",
        researchers.OneResearcherView.as_view(),
        name="api-researcher",
    ),
    path("studies/<slug:slug>/model.npz", rounds.ModelView.as_view(), name="model"),
    path("studies/<slug:slug>/map/", rounds.MapView.as_view(), name="map"),
    *plates.urlpatterns,
    *recruiting.urlpatterns,
    *results.urlpatterns,
]
