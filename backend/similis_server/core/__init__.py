"""What every part stands on: jobs, database helpers, the disk, the web process and backups."""
