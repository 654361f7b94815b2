"""The catalogue's tables as they are today. Each change needs a step in `migrations/versions`."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    MetaData,
    Table,
    Text,
    false,
)

VERSION = "0002"
VERSION_TABLE = "ridgeline_version"  # where Alembic notes it

metadata = MetaData()

models = Table(
    "models",
    metadata,
    Column("id", Text, primary_key=True),
    Column("stored_at", BigInteger, nullable=False),
    Column("name", Text),
    Column("model", Text, nullable=False),
    Column("summary", Text, nullable=False),
    # Set until the file is gone, so that a crash in between neither revives nor strands it.
    Column("deleted", Boolean, nullable=False, server_default=false()),
    Column("search_text", Text),  # null until the row of an earlier Ridgeline has been renewed
    Index("models_by_age", "deleted", "stored_at", "id"),
    Index("models_by_name", "name", "deleted", "stored_at", "id"),
    Index("models_by_model", "model", "deleted", "stored_at", "id"),
)

aliases = Table(
    "aliases",
    metadata,
    Column("alias", Text, primary_key=True),
    Column("model_id", Text, nullable=False, index=True),
)

alias_history = Table(
    "alias_history",
    metadata,
    Column("alias", Text, primary_key=True),
    Column("since", BigInteger, primary_key=True),  # microseconds since 1970
    Column("model_id", Text, nullable=False),
)

jobs = Table(
    "jobs",
    metadata,
    Column("id", Text, primary_key=True),
    Column("status", Text, nullable=False),
    Column("progress", Double, nullable=False),
    Column("model_id", Text),
    Column("error", Text),
    Column("owner", Text, nullable=False),
    Column("updated_at", BigInteger, nullable=False),  # seconds, by the database's clock
    Index("jobs_by_status", "status", "updated_at"),
)

# One row, counting the changes that make a cached answer wrong: deletes and moves of aliases.
revision = Table("revision", metadata, Column("number", BigInteger, primary_key=True))
