"""Indexes that answer any filter of the list of runs by themselves."""

from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    for name in ("repo", "status", "flow", "verdict"):
        op.drop_index(f"ix_runs_{name}", "runs")
    op.create_index("ix_runs_repo", "runs", ["repo", "started", "status", "flow", "verdict", "id"])
    op.create_index("ix_runs_status", "runs", ["status", "repo", "started", "flow", "verdict", "id"])
