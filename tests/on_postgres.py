"""Run the server's tests on a throwaway PostgreSQL: `python -m tests.on_postgres [ARGUMENTS]`."""

import os
import subprocess
import sys

from tests.deployment import postgres

if __name__ == "__main__":
    with postgres() as database:
        command = [sys.executable, "-m", "pytest", *(sys.argv[1:] or ["tests/server"])]
        done = subprocess.run(command, env=os.environ | {"TEST_DATABASE_URL": database.url})
    sys.exit(done.returncode)
