from csp.constants import UNSAFE_INLINE
from csp.decorators import csp_update
from django.urls import include, path
from drf_spectacular.views import SpectacularSwaggerSplitView

from similis_server.api import (
    charts,
    earlier,
    exports,
    imports,
    networks,
    recruiting,
    releases,
    researchers,
    review,
    rounds,
    schema,
    sessions,
    stimuli,
    studies,
    trials,
)

# Swagger UI styles itself inline; its scripts stay under the strict policy.
docs = csp_update({"style-src": ["'self'", UNSAFE_INLINE]})(SpectacularSwaggerSplitView.as_view())

_results = [
    *(
        path(f"judgments.{form}", exports.JudgmentsView.as_view(), {"form": form}, name=name)
        for form, name in (("csv", "judgments"), ("jsonl", "jsonl"), ("parquet", "parquet"))
    ),
    *(
        path(f"{tool}.npz", exports.LayoutView.as_view(), {"tool": tool}, name=tool)
        for tool in ("cblearn", "psiz", "vice")
    ),
    path("stimuli.csv", exports.StimulusListView.as_view(), name="stimuli-csv"),
    path("embedding.csv", exports.EmbeddingView.as_view(), name="embedding-csv"),
    path("features/", stimuli.FeaturesView.as_view(), name="api-features"),
    path("earlier/", earlier.EarlierListView.as_view(), name="api-earlier"),
    path("earlier/<int:id>/", earlier.EarlierView.as_view(), name="api-earlier-file"),
    path("networks/", networks.NetworkListView.as_view(), name="api-networks"),
    path("networks/<int:id>/", networks.NetworkView.as_view(), name="api-network"),
    path("leaderboard/", networks.LeaderboardView.as_view(), name="api-leaderboard"),
    path("leaderboard.csv", networks.LeaderboardFileView.as_view(), name="leaderboard-csv"),
    path(
        "leaderboard/charts/", networks.LeaderboardChartsView.as_view(), name="leaderboard-charts"
    ),
    path("releases/", releases.ReleaseListView.as_view(), name="api-releases"),
    path("releases/<int:number>/", releases.ReleaseView.as_view()),
    path("releases/<int:number>.zip", releases.ArchiveView.as_view(), name="release-archive"),
]
urlpatterns = [
    path("schema/", schema.SchemaView.as_view(), name="schema"),
    path("docs/", docs, name="api-docs"),
    path("studies/<slug:slug>/sessions/", sessions.StartView.as_view()),
    path("session/trials/", trials.TrialsView.as_view()),
    path("session/answers/<int:position>/", trials.AnswerView.as_view()),
    path("session/finish/", sessions.FinishView.as_view()),
    path("studies/", imports.StudyListView.as_view(), name="api-studies"),
    path("imports/<int:number>/", imports.ImportView.as_view(), name="api-import"),
    path("accounts/", researchers.AccountsView.as_view(), name="api-accounts"),
    path(
        "accounts/<str:username>/password/", researchers.PasswordView.as_view(), name="api-password"
    ),
    path("studies/<slug:slug>/", studies.StudyView.as_view(), name="api-study"),
    path("studies/<slug:slug>/stimuli/", stimuli.StimuliView.as_view(), name="api-stimuli"),
    path(
        "studies/<slug:slug>/stimuli/<int:index>/",
        stimuli.StimulusView.as_view(),
        name="api-stimulus",
    ),
    path("studies/<slug:slug>/stimuli/<int:index>/replacement/", stimuli.ReplacementView.as_view()),
    path("studies/<slug:slug>/charts/", charts.ChartsView.as_view(), name="charts"),
    path("studies/<slug:slug>/review/", review.SessionListView.as_view()),
    path(
        "studies/<slug:slug>/review/<int:number>/",
        review.SessionReviewView.as_view(),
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
    *recruiting.urlpatterns,
    path("studies/<slug:slug>/", include(_results)),
]
