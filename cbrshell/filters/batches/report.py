"""A batch as one HTML page that needs no other file, with the most doubtful images first."""

import base64
import heapq
from collections import Counter
from html import escape
from typing import Any

from cbrshell.storage.files import PathLike, replacing
from cbrshell.storage.overwriting import sealed

MOST_PICTURES = 300  # the other images are listed without one, which keeps the page under about 10 MB

_PAGE = """<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>cbrshell report</title>
<style>
body {{ font: 15px/1.4 system-ui, sans-serif; margin: 24px; color: #222; background: #fff; overflow-wrap: anywhere }}
main {{ display: grid; grid-template-columns: repeat(auto-fill, minmax(280px, 1fr)); gap: 20px }}
figure {{ margin: 0 }}
img {{ width: 100%; height: 280px; object-fit: contain; background: #eee; display: block; margin-bottom: 4px }}
.fail, .error {{ color: #b3261e }}
.pass {{ color: #006b4f }}
</style>
<h1>{images:,} image(s), {objects:,} object(s)</h1>
<p>{verdicts}The most doubtful come first: those in which the filter is unsure of the largest share of what it marks or
nearly marks.</p>
<ul>{errors}</ul>
<main>{figures}</main>
<ul>{others}</ul>
</html>"""


class Report:
    def __init__(self, rules: list[str], colours: dict[str, str]) -> None:
        self._rules, self._colours = rules, colours
        self._rows: list[dict[str, Any]] = []
        self._pictures: list[tuple[float, int, bytes]] = []  # a heap, from which the least doubtful and latest leave

    def add(self, row: dict[str, Any], picture: bytes) -> None:
        """A row of the summary, and its overlay."""
        if picture:
            keep = heapq.heappush if len(self._pictures) < MOST_PICTURES else heapq.heappushpop
            keep(self._pictures, (row["doubt"], -len(self._rows), picture))
        self._rows.append(row)

    def write(self, path: PathLike, kind: str) -> None:
        rows, pictures = self._rows, {-place: picture for _, place, picture in self._pictures}
        measured = [place for place, row in enumerate(rows) if row["doubt"] is not None]
        measured.sort(key=lambda place: -rows[place]["doubt"])
        page = _PAGE.format(
            images=len(rows),
            objects=sum(row["count"] or 0 for row in rows),
            verdicts=self._verdicts(),
            errors="".join(
                f"<li class=error>{_name(row)}: {escape(row['error'])}</li>" for row in rows if row["error"]
            ),
            figures="\n".join(self._figure(rows[place], pictures[place]) for place in measured if place in pictures),
            others="\n".join(f"<li>{self._caption(rows[place], '; ')}</li>" for place in measured[len(pictures) :]),
        )
        with replacing(path) as file:
            file.write(sealed(page.encode(), kind, "svg"))  # whose comments are those of HTML

    def _verdicts(self) -> str:
        if not self._rules:
            return ""
        counts = Counter(row["verdict"] for row in self._rows)
        tally = ", ".join(f"<b class={verdict}>{count:,} {verdict}</b>" for verdict, count in sorted(counts.items()))
        return f"{tally}. An image fails if {escape(' or '.join(self._rules))}.<br>"

    def _figure(self, row: dict[str, Any], picture: bytes) -> str:
        image = f'<img alt="Outlines of the objects" src="data:image/jpeg;base64,{base64.b64encode(picture).decode()}">'
        return f"<figure>{image}<figcaption>{self._caption(row, '<br>')}</figcaption></figure>"

    def _caption(self, row: dict[str, Any], gap: str) -> str:
        lines = [
            f"{_name(row)}, doubt {row['doubt']:.2f}",
            f"{row['count']:,} object(s), {row['share']:.2%} of the area",
        ]
        if verdict := row.get("verdict"):
            lines.insert(1, f"<b class={verdict}>{verdict}</b> {escape(row['reason'] or '')}")
        for name, colour in self._colours.items():
            if count := row.get(f"count {name}"):
                square = f'<span style="color: {colour}">&#9632;</span>'
                lines.append(f"{square} {escape(name)}: {count:,}, {row[f'share {name}']:.2%}")
        return gap.join(lines)


def _name(row: dict[str, Any]) -> str:
    return f"<b>{escape(row['image'])}</b>" + (f", slice {row['slice']}" if row.get("slice") else "")
