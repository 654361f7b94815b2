"""Models, aliases, jobs and the count of changes."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "models",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("stored_at", sa.BigInteger, nullable=False),
        sa.Column("name", sa.Text),
        sa.Column("model", sa.Text, nullable=False),
        sa.Column("summary", sa.Text, nullable=False),
        sa.Column("deleted", sa.Boolean, nullable=False, server_default=sa.false()),
        sa.Index("models_by_age", "deleted", "stored_at", "id"),
        sa.Index("models_by_name", "name", "deleted", "stored_at", "id"),
        sa.Index("models_by_model", "model", "deleted", "stored_at", "id"),
    )
    op.create_table(
        "aliases",
        sa.Column("alias", sa.Text, primary_key=True),
        sa.Column("model_id", sa.Text, nullable=False, index=True),
    )
    op.create_table(
        "jobs",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("progress", sa.Double, nullable=False),
        sa.Column("model_id", sa.Text),
        sa.Column("error", sa.Text),
        sa.Column("owner", sa.Text, nullable=False),
        sa.Column("updated_at", sa.BigInteger, nullable=False),
        sa.Index("jobs_by_status", "status", "updated_at"),
    )
    counter = op.create_table("revision", sa.Column("number", sa.BigInteger, primary_key=True))
    op.bulk_insert(counter, [{"number": 0}])
