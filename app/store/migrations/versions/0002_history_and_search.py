"""The history of aliases, and the text by which models are searched."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("models", sa.Column("search_text", sa.Text))  # filled from the files, at start
    op.create_table(
        "alias_history",
        sa.Column("alias", sa.Text, primary_key=True),
        sa.Column("since", sa.BigInteger, primary_key=True),
        sa.Column("model_id", sa.Text, nullable=False),
    )
    op.execute(
        "INSERT INTO alias_history (alias, since, model_id) SELECT alias, 0, model_id FROM aliases"
    )
