"""The Django server: studies, participation, rounds, the REST API and the dashboard."""
