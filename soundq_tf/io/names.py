"""Comparing, ordering and listing the names that people give to files, sounds and columns."""

import re
import unicodedata
from collections.abc import Iterable
from itertools import takewhile

_MAX_LISTED = 40
_QUALIFIERS = {
    "score",
    "scores",
    "rating",
    "ratings",
    "value",
    "overall",
    "grand",
    "panel",
    "jury",
    "of",
    "all",
}
_STATISTICS = {
    "mean": re.compile(
        r"(arithmetic )?(mean|average|avg)( opinion| annoyance| pleasantness)?|mos|mittel(wert)?|durchschnitt"
        r"|moyenne|media|promedio|ø|平均[值値分]?|均值"
    ),
    "deviation": re.compile(r"sd|std|st ?d? ?dev|standard deviation|standardabweichung|écart type|标准差"),
    "error": re.compile(r"se|sem|std ?err(or)?|standard error"),
    "count": re.compile(r"n|count|anzahl|(n |no |number )?(raters|listeners|jurors|participants)"),
    "extreme": re.compile(r"min|max|minimum|maximum"),
    "other": re.compile(
        r"median|médiane|sum|summe|totals?|subtotal|gesamt|variance|合计"
        r"|(95 )?(ci|confidence interval)( 95)?( width| low| high| lower| upper)?"
    ),
}


def folded(name: str) -> str:
    """Reduce a name to what identifies it: no letter case, stray spaces or difference in Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def natural_key(name: str) -> tuple[list[str | tuple[int, str]], str]:
    """Sort key that puts T2 before T10."""
    parts = re.split(r"0*([0-9]+)", folded(name))
    return [(len(part), part) if index % 2 else part for index, part in enumerate(parts)], name


def listed(names: Iterable[str]) -> str:
    """Join names for a message, and count those that would not fit on a screen."""
    names = list(names)
    more = f" and {len(names) - _MAX_LISTED} more" if len(names) > _MAX_LISTED else ""
    return ", ".join(names[:_MAX_LISTED]) + more


def words(name: str) -> list[str]:
    """Split a name into lower-case words and numbers: "RaterID_2" gives rater, id and 2."""
    return re.findall(r"[^\W\d_]+|\d+", folded(re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name)))


def statistic(name: str) -> str | None:
    """Say which statistic a heading such as "Mean score" or "Std. dev." names, if any."""
    phrase = " ".join(word for word in words(name) if word not in _QUALIFIERS)
    return next((kind for kind, pattern in _STATISTICS.items() if pattern.fullmatch(phrase)), None)


def is_summary(name: str, neighbours: Iterable[str]) -> bool:
    """Tell whether a row or column sums up its neighbours.

    Max and SD may be people: they count only beside a minimum, or after a mean.
    """
    kind = statistic(name)
    if kind in (None, "mean") or len(name) > 3 or folded(name) == "sum":
        return kind is not None
    if kind == "extreme":
        return any(other != name and statistic(other) == kind for other in neighbours)
    return "mean" in map(statistic, takewhile(name.__ne__, neighbours))
