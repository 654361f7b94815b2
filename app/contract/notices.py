"""The warnings of a model's document."""

from app.contract.documents import Notice

_NAMES_SHOWN = 8


def notice(code: str, message: str, columns: list[str]) -> Notice:
    """A warning about `columns`, the first few of which take the place of `{}` in the message."""
    shown = ", ".join(map(repr, columns[:_NAMES_SHOWN]))
    if len(columns) > _NAMES_SHOWN:
        shown += f" and {len(columns) - _NAMES_SHOWN} more"
    return {"code": code, "message": message.replace("{}", shown), "columns": columns}
