"""Alembic's entry point. `migrate` supplies the connection."""

from alembic import context

from app.store.schema import VERSION_TABLE

context.configure(
    connection=context.config.attributes["connection"],
    transactional_ddl=True,
    version_table=VERSION_TABLE,
)
context.run_migrations()
