"""What the headings and labels of a jury sheet say about its layout."""

import re
from collections.abc import Sequence

from soundq_tf.io.matching import without_suffix
from soundq_tf.io.names import statistic, words

_MEMBER = r"((sound|stim|stimulus|sample|item|file|option) )?"
_ROLES = {
    "rater": re.compile(
        r"(rater|listener|juror|judge|subject|participant|assessor|evaluator|panell?ist|respondent|person|user"
        r"|reviewer|tester|observer)s?|session uuid|proband|teilnehmer|hörer|bewerter"
        r"|auditeur|评价(者|人员?)"
    ),
    "sound": re.compile(
        r"((noise|sound|audio|wav) )?(sound|file|filename|recording|sample|clip|item|signal|track)s?"
        r"|audio|wav|noise|stim|(rating )?stimul(us|i)|geräusch|datei|fichier|样本(编号)?|声音"
    ),
    "score": re.compile(
        r"((rating|jury|panel|subjective|overall|final) )*(score|rating|vote|response|answer)s?"
        r"|value|bewertung|评分|得分"
    ),
    "choice": re.compile(
        r"(preferred|winner|better|choice|chosen|selected|worse|(more|less) (annoying|pleasant))"
        r"( sound| stimulus)?|preference|choice answer"
    ),
    "first": re.compile(_MEMBER + r"(a|first|left)|choice reference"),
    "second": re.compile(_MEMBER + r"(b|second|right)|choice non reference"),
    "loser": re.compile(r"loser|rejected"),
    # What tells one recording of a vehicle from another
    "condition": re.compile(
        r"(\w+ )?(vehicle|car|variant|condition|mode|road|surface|seat|load|gear|rpm|setting|stage|attribute)"
        r"|(\w+ )?speed( km h| kmh| kph| mph| rpm)?|fan|blower|tyre|tire|fahrzeug|variante|车型|车速|工况"
    ),
    # What describes a rater or a trial
    "detail": re.compile(
        r"|index|row|unnamed \d+|age|order|position|trial|session|block|repeat|repetition|run|group|year|date"
        r"|(\w+ )?time( s)?|timestamp|duration( s)?|rank(ing)?|(years of )?experience|gender|sex"
    ),
    # What may be the score, in a sheet that has no better candidate
    "quantity": re.compile(
        r"(annoyance|pleasantness|loudness|sharpness|roughness|tonality|fluctuation( strength)?|sportiness"
        r"|quality|level|grade|l ?a?eq|spl|d ?ba?|lautheit|schärfe|rauigkeit)"
        r"( score| rating| sone| acum| asper| vacil| tu| d ?ba?| a)*"
    ),
}
_FILLERS = {"id", "uid", "name", "no", "nr", "num", "number", "code", "label"}
_RATER_LABEL = re.compile(r"(r|j|p|vp|subj) \d+")
_SOUND_LABEL = re.compile(r"(t|snd|stim|rec) \d+")
_UNIT = re.compile(r"[(\[][^()\[\]]*(\(A\))?[)\]]$")
_MAJORITY = 0.6
_MAX_LABELS_READ = 200


def role(heading: str) -> str | None:
    """Say what a column with this heading holds: rater, sound, score, choice, first, second, and so on."""
    phrase = " ".join(word for word in words(_UNIT.sub("", heading)) if word not in _FILLERS)
    return next((name for name, pattern in _ROLES.items() if heading and pattern.fullmatch(phrase)), None)


def is_heading(cell: str) -> bool:
    """Tell whether a cell is one that a header row would hold."""
    return role(cell) not in (None, "condition", "detail") or statistic(cell) is not None


def shape(label: str) -> str:
    """Reduce a label to what a numbered series shares: "R1" and "r 12" have one shape."""
    return " ".join("0" if word.isdecimal() else word for word in words(label))


def kind_of_labels(labels: Sequence[str]) -> str | None:
    """Say whether labels name raters (R1, Listener 2) or sounds (T1, idle.wav), if most of them tell."""
    kinds = [_kind_of_label(label) for label in labels[:_MAX_LABELS_READ]]
    return next((kind for kind in ("rater", "sound") if kinds.count(kind) > _MAJORITY * len(kinds)), None)


def _kind_of_label(label: str) -> str | None:
    parts = words(label)
    phrase, first = " ".join(parts), role(parts[0]) if len(parts) > 1 else None
    if first == "condition" or without_suffix(label) != label or _SOUND_LABEL.fullmatch(phrase):
        return "sound"
    return "rater" if _RATER_LABEL.fullmatch(phrase) else first
