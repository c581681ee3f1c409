"""What the headings and labels of a jury sheet say about its layout."""

import re
from collections.abc import Sequence

from soundq_tf.io.matching import without_suffix
from soundq_tf.io.names import statistic, words

_ROLES = {
    "rater": re.compile(
        r"(rater|listener|juror|judge|subject|participant|assessor|evaluator|panell?ist|respondent|person|user"
        r"|reviewer|tester|observer)s?|session uuid|proband|teilnehmer|hörer|bewerter"
        r"|auditeur|评价者|评价人员"
    ),
    "sound": re.compile(
        r"((noise|sound|audio|wav) )?(sound|file|filename|recording|sample|clip|item|signal|track)s?"
        r"|audio|wav|noise|(rating )?stimul(us|i)|geräusch|datei|son|fichier|样本|声音"
    ),
    "score": re.compile(r"(rating )?(score|rating|vote|response|answer)s?|value|bewertung|评分"),
    "choice": re.compile(
        r"(preferred|winner|better|choice|chosen|selected|worse|more annoying)( sound| stimulus)?"
        r"|preference|choice answer"
    ),
    "first": re.compile(r"((sound|stimulus|sample|item|file|option) )?(a|first|left)|choice reference"),
    "second": re.compile(
        r"((sound|stimulus|sample|item|file|option) )?(b|second|right)|choice non reference"
    ),
    "loser": re.compile(r"loser|rejected"),
    # Numbers that describe a sound or a rater, and are not scores
    "detail": re.compile(
        r"|index|row|unnamed \d+|age|order|position|trial|session|block|repeat|repetition|run|group|year|date"
        r"|(rating |response )?time( s)?|timestamp|duration( s)?|(vehicle |engine )?speed"
        r"( km h| kmh| kph| mph| rpm)?|rpm|gear|rank|grade|experience"
    ),
    "quantity": re.compile(
        r"(annoyance|pleasantness|loudness|sharpness|roughness|tonality|sportiness|quality|level"
        r"|l ?a?eq|spl|dba?)( score| rating| sone| acum| asper| dba?| a)*"
    ),
}
_FILLERS = {"id", "uid", "name", "no", "nr", "num", "number", "code", "label"}
_RATER_LABEL = re.compile(r"(r|j|p|vp|subj) \d+")
_SOUND_LABEL = re.compile(r"(t|snd|stim|rec) \d+")
_MAJORITY = 0.6


def role(heading: str) -> str | None:
    """Say what a column with this heading holds: rater, sound, score, choice, first, second, and so on."""
    phrase = " ".join(
        word for word in words(re.sub(r"\s*[(\[].*[)\]]$", "", heading)) if word not in _FILLERS
    )
    return next((name for name, pattern in _ROLES.items() if heading and pattern.fullmatch(phrase)), None)


def is_heading(cell: str) -> bool:
    """Tell whether a cell is one that a header row would hold."""
    return role(cell) not in (None, "detail") or statistic(cell) is not None


def kind_of_labels(labels: Sequence[str]) -> str | None:
    """Say whether labels name raters (R1, Listener 2) or sounds (T1, idle.wav), if most of them tell."""
    kinds = [_kind_of_label(label) for label in labels]
    return next((kind for kind in ("rater", "sound") if kinds.count(kind) > _MAJORITY * len(kinds)), None)


def _kind_of_label(label: str) -> str | None:
    parts = words(label)
    phrase, first = " ".join(parts), role(parts[0]) if len(parts) > 1 else None
    if without_suffix(label) != label or _SOUND_LABEL.fullmatch(phrase):
        return "sound"
    return "rater" if _RATER_LABEL.fullmatch(phrase) else first
