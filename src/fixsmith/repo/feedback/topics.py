"""Reduces a report to the words that say what it is about."""

import re
from functools import cache, lru_cache

from fixsmith.contracts.feedback import Kind
from fixsmith.repo import stemming
from fixsmith.repo.feedback import cues
from fixsmith.repo.feedback.entries import Entry
from fixsmith.repo.feedback.sorting import kind_of_sentence, plain, sentences

Topic = frozenset[str]
"""Stems. A name from code, an acronym or a number begins with `NAME`."""

NAME = "="
MAX_TERMS = 24

_FILLER = """
    a about after again ago all almost already also always am an and annoying another any anymore anything
    app application are arent as at awesome awful back bad be because been before being best both bug buggy
    but by can cannot cant completely constantly could couldnt day did didnt do does doesnt doing dont
    during each even ever every everything everytime feature few fine fix for from frustrating get getting
    give go goes going good got great guys had happen has have having he hello help helpful her here hi his
    hope how i id if im immediately in instantly into is isnt issue it itd its itself ive just keep kindly
    last latest let like lot love make many may me might more most much must my need never new nice no not
    nothing now of off ok on once one only onto option or our out over own please pls plz possible pretty
    problem properly really request right same see seem she should since so some something soon star still
    such suggestion super sure terrible than thank that the their them then there theres these they thing
    this those though time to today too totally try twice unable until up us use useful useless very want
    was way we well were what whats when whenever where whether which while who why will wish with without
    wont work would yesterday yet you your ability able add allow support amazing perfect excellent cool
    handy chance plan broken broke break crash error fail failure glitch wrong incorrect incorrectly
    correctly stop longer force quit close shut die tap click press hit button attempt cause randomly
    suddenly unexpectedly single anyway lol ugh reinstall uninstall moment through went anyone else phone el
    la los las de del que en y un una al se es por con cuando der die das und ist beim bei ich nicht le les
    des et est je quand pas o os da do em não ao
"""
_SYNONYMS = """
    photo picture pic image img | launch startup start open boot | delete remove erase | notification alert
    notify | slow lag laggy sluggish | freeze froze frozen hang hung unresponsive | sync synchronize
    synchronise | disappear vanish gone missing lost lose | pay payment | sound audio | show display appear
    | blank empty | scan scanner | coupon discount voucher promo | setting preference | mode theme | dark
    night | total sum | message msg | cart basket | duplicate double
"""
_PHRASES = [
    (re.compile(pattern, re.IGNORECASE), word)
    for pattern, word in (
        (r"\b(?:log|sign)(?:g?ing|g?ed|s)?[ -]?(?:me )?(?:in(?:to)?|on)\b", "login"),
        (r"\b(?:log|sign)(?:g?ing|g?ed|s)?[ -]?(?:me )?out\b", "logout"),
        (r"\bcheck(?:ing)?[ -]out\b", "checkout"),
        (
            r"\b(?:since|after) (?:(?:the|this|your|last|latest|recent|new) ){0,3}(?:update|upgrade)\b",
            "",
        ),
    )
]
_IDEOGRAPHS = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_IDEOGRAPHS}]+|[^\W{_IDEOGRAPHS}]+(?:\.[^\W{_IDEOGRAPHS}]{{2,}}|\.\d)*")
_IS_NAME = re.compile(r".*(?:[_.]|[a-z][A-Z])|[A-Z]{2,5}s?$|\d{3}$|[A-Za-z]+\d")
_VALUE = re.compile(r"\b(?=[\w-]*\d)[\w-]+|\S+@\S+|'[^' ]*'|\"[^\" ]*\"")
_APOSTROPHE = re.compile("(?<=\\w)['\u2019](?=\\w)")
_TELLING = 2
_LONGEST_SUMMARY = 500


def topics_of(entry: Entry, kind: Kind) -> list[Topic]:
    """The title's, and that of the sentence which makes the complaint. One empty topic if neither has any."""
    if entry.machine:
        # A program says the same thing in the same words, but with other values.
        return [frozenset([NAME + " ".join(_VALUE.sub("_", entry.text[:300].partition("\n")[0]).split())])]
    if kind == "crash" and entry.rating is not None and cues.AT_LAUNCH(plain(entry.text[:_LONGEST_SUMMARY])):
        # Someone who cannot get past the start has nothing else to describe.
        return [terms("launch")]
    title = terms(entry.title)
    if len(title) >= _TELLING and len(entry.body) > _LONGEST_SUMMARY:
        return [title]
    gist = _gist(sentences(entry.body), kind)
    if len(title) < _TELLING:
        return [title | gist]
    # A review's title is often a mere outcry. In a tracker, what strays from the title is an aside.
    tells_more = len(gist) >= _TELLING and gist != title and (entry.rating is not None or gist & title)
    return [title, gist] if tells_more else [title]


def _gist(said: list[str], kind: Kind) -> Topic:
    first = 0
    if len(said) > 1 and kind != "other":
        lowered = [plain(sentence) for sentence in said]
        telling = (n for n, each in enumerate(lowered) if kind_of_sentence(each) == kind)
        first = next(telling, next((n for n, each in enumerate(lowered) if cues.TROUBLE(each)), 0))
    found: Topic = frozenset()
    for sentence in [*said[first:], *reversed(said[:first])]:
        found |= terms(sentence)
        if len(found) >= _TELLING:
            break
    return found


def terms(text: str) -> Topic:
    text = _APOSTROPHE.sub("", text[:_LONGEST_SUMMARY])
    for phrase, word in _PHRASES:
        text = phrase.sub(word, text)
    found = (
        term for word in _WORD.findall(text.lower() if text.isupper() else text) for term in _terms(word)
    )
    return frozenset(list(dict.fromkeys(found))[:MAX_TERMS])


@lru_cache(maxsize=2**17)
def _terms(word: str) -> tuple[str, ...]:
    if "\u3040" <= word[0] <= "\u9fff":
        return tuple(word[start : start + 2] for start in range(max(1, len(word) - 1)))
    stem = _stem(word)
    if (
        len(word) == 1
        or not _filler().isdisjoint((stem, word.lower()))
        or (re.fullmatch(r"v?[\d.]+", word) and not re.fullmatch(r"[45]\d\d", word))
    ):
        return ()
    return (NAME * bool(_IS_NAME.match(word)) + _synonyms().get(stem, stem),)


def _stem(word: str) -> str:
    return stemming.stem(word.lower())


@cache
def _filler() -> frozenset[str]:
    # The stems of "totally" and "excellent" are topics.
    return frozenset(word if word.endswith(("ly", "ent")) else _stem(word) for word in _FILLER.split())


@cache
def _synonyms() -> dict[str, str]:
    rows = (row.split() for row in _SYNONYMS.split("|"))
    return {_stem(word): _stem(row[0]) for row in rows for word in row}
