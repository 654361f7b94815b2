"""Writes the benchmarks' tables into the manual, between `<!-- part -->` and `<!-- end -->`."""

import re
from collections.abc import Iterator

from tests.servers import ROOT

PERFORMANCE = ROOT / "docs/performance.md"
PAGES = [PERFORMANCE, ROOT / "docs/scaling.md"]
NEAR_THE_FLOOR = 1.5  # times the floor, within which a cheap fit meets its goal too


def publish(part: str, text: str) -> None:
    block = re.compile(rf"(<!-- {part} -->\n).*?(<!-- end -->)", re.DOTALL)
    for page in PAGES:
        page.write_text(
            block.sub(lambda ends: f"{ends[1]}{text.strip()}\n{ends[2]}", page.read_text())
        )


def summary() -> str:
    """Of the published rows that have a ratio to a peer and a goal."""
    rows = [row for row in _rows(PERFORMANCE.read_text()) if row.get("ratio") and row.get("goal")]
    met = [row for row in rows if _meets_its_goal(row)]
    slower = [row for row in rows if _multiple(row["ratio"]) < 1]
    lines = [
        f"Of {len(rows)} rows with a peer and a goal, {len(met)} meet it. "
        f"In {len(slower)}, Ridgeline is slower than the fastest peer:\n"
    ]
    for row in slower:
        name = next(iter(row.values()))
        time = f", in {row['Ridgeline']}" if "Ridgeline" in row else ""
        lines.append(f"- {name}: {row['ratio']}{time}")
    return "\n".join(lines)


def _meets_its_goal(row: dict[str, str]) -> bool:
    over_floor = row.get("÷ floor")
    if over_floor and _multiple(over_floor) <= NEAR_THE_FLOOR:
        return True
    return _multiple(row["ratio"]) >= _multiple(row["goal"])


def _multiple(cell: str) -> float:
    return float(cell.removesuffix("x"))


def _rows(markdown: str) -> Iterator[dict[str, str]]:
    for table in re.findall(r"(?:^\|.*\n)+", markdown, re.MULTILINE):
        names, _, *rows = (
            list(map(str.strip, line.split("|")[1:-1])) for line in table.splitlines()
        )
        yield from (dict(zip(names, cells, strict=False)) for cells in rows)
