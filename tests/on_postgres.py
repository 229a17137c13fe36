"""Run the server's tests on a throwaway PostgreSQL: `python -m tests.on_postgres [ARGUMENTS]`.

Of the tests that the arguments name, it runs those that use the database from pytest's own process
with no browser. Those that start whole deployments choose their own database.
"""

import os
import subprocess
import sys

from tests.deployment import postgres

FOLDERS = ["tests/server", "tests/recruiting", "tests/results", "tests/plates"]


def pytest_collection_modifyitems(items):
    def wanted(test):
        uses = set(test.fixturenames)
        has_database = uses & {"db", "transactional_db"} or test.get_closest_marker("django_db")
        return has_database and "browser" not in uses

    items[:] = filter(wanted, items)


if __name__ == "__main__":
    named = any(argument.startswith("tests") for argument in sys.argv[1:])
    arguments = ["-p", "tests.on_postgres", *sys.argv[1:], *([] if named else FOLDERS)]
    with postgres("--fsync=off") as database:
        variables = os.environ | {"TEST_DATABASE_URL": database.url}
        done = subprocess.run([sys.executable, "-m", "pytest", *arguments], env=variables)
    sys.exit(done.returncode)
