"""The tables of runs. Any change to a table needs a migration."""

import sqlalchemy as sa

metadata = sa.MetaData()


def run_column(*, primary_key: bool) -> sa.Column[str]:
    owner = sa.ForeignKey("runs.id", ondelete="CASCADE")
    return sa.Column("run", sa.String, owner, primary_key=primary_key, nullable=False)


runs = sa.Table(
    "runs",
    metadata,
    sa.Column("id", sa.String, primary_key=True),
    sa.Column("started", sa.Float, nullable=False, index=True),
    sa.Column("repo", sa.String, nullable=False),
    sa.Column("title", sa.String, nullable=False),
    sa.Column("flow", sa.String, nullable=False),
    sa.Column("status", sa.String, nullable=False),
    sa.Column("verdict", sa.String),
    sa.Column("cancelling", sa.Boolean, nullable=False),
    # Counts the changes since the run was last copied to MongoDB.
    sa.Column("unmirrored", sa.Integer, nullable=False),
    sa.Column("request", sa.JSON, nullable=False),
    sa.Column("result", sa.JSON, nullable=False),
    # Each holds every filter of a listing, so that whichever the planner takes, it reads no rows.
    sa.Index("ix_runs_repo", "repo", "started", "status", "flow", "verdict", "id"),
    sa.Index("ix_runs_status", "status", "repo", "started", "flow", "verdict", "id"),
    sa.Index("ix_runs_cancelling", "cancelling"),
    sa.Index("ix_runs_unmirrored", "unmirrored"),
)

events = sa.Table(
    "events",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    run_column(primary_key=False),
    sa.Column("time", sa.Float, nullable=False),
    sa.Column("kind", sa.String, nullable=False),
    sa.Column("text", sa.Text, nullable=False),
    sa.Column("step", sa.String, nullable=False),
    sa.Index("ix_events_run", "run", "id"),
)

model_calls = sa.Table(
    "model_calls",
    metadata,
    run_column(primary_key=True),
    sa.Column("key", sa.String, primary_key=True),
    sa.Column("reply", sa.Text, nullable=False),
    sa.Column("tokens", sa.Integer, nullable=False),
    sa.Column("cached_tokens", sa.Integer, nullable=False),
    sa.Column("requests", sa.Integer, nullable=False),
)
