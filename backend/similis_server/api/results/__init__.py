"""Researchers' endpoints for what comes out of a study."""

from django.urls import include, path

from similis_server.api.results import earlier, exports, features, networks, releases

_of_a_study = [
    *(
        path(f"judgments.{form}", exports.JudgmentsView.as_view(), {"form": form}, name=name)
        for form, name in (("csv", "judgments"), ("jsonl", "jsonl"), ("parquet", "parquet"))
    ),
    *(
        path(f"{tool}.npz", exports.LayoutView.as_view(), {"tool": tool}, name=tool)
        for tool in ("cblearn", "psiz")
    ),
    path("stimuli.csv", exports.StimulusListView.as_view(), name="stimuli-csv"),
    path("embedding.csv", exports.EmbeddingView.as_view(), name="embedding-csv"),
    path("features/", features.FeaturesView.as_view(), name="api-features"),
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
urlpatterns = [path("studies/<slug:slug>/", include(_of_a_study))]
