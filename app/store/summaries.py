"""What the catalogue holds of a model's document."""

import unicodedata

from app.contract.documents import ModelDocument
from app.contract.families import FAMILIES
from app.contract.json_text import to_json
from app.store.records import Entry, HeldOut, ModelSummary

_COPIED = ModelSummary.__required_keys__ - {"aliases", "held_out"}


def entry_of(document: ModelDocument, stored_at: int) -> Entry:
    """Its summary lacks the aliases, which change."""
    fields = {"data": None, **document}
    summary = {name: value for name, value in fields.items() if name in _COPIED}
    text = to_json(summary | {"held_out": _held_out(document)}).decode()
    file_name = document["data"]["name"] if "data" in document else None
    words = " ".join(filter(None, [document["name"], document["target"], file_name]))
    name, model = document["name"], document["model"]
    return Entry(document["id"], stored_at, name, model, text, searchable(words))


def searchable(text: str) -> str:
    """Folded here, because databases differ in which letters they take for the same."""
    return unicodedata.normalize("NFKC", text).casefold().replace("\0", " ")


def _held_out(document: ModelDocument) -> HeldOut | None:
    """Test rows come first: no choice was made on them."""
    cv, test = document["cv"], document["metrics"]["test"]
    scoring = cv["scoring"] if cv else FAMILIES[document["model"]].scoring
    if test is not None:
        return {"scoring": scoring, "score": test.get(scoring), "on": "test"}
    if cv is None:
        return None
    # With `select=one_se`, the model is not the one of the best score.
    by_alpha = dict(zip(cv["alphas"], cv["mean"], strict=True))
    score = by_alpha.get(document["params"]["alpha"], cv["best_score"])
    return {"scoring": scoring, "score": score, "on": "cv"}
