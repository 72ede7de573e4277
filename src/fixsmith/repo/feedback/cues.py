"""The phrases by which people say that something crashed, is wrong or is wanted.

Each is matched in lower case, with apostrophes removed, as whole words.
"""

import re
from functools import cached_property

from pydantic_core import SchemaValidator

from fixsmith.config.patterns import line_matcher


class Cue:
    """Alternatives are parted by `|` or a line break. `~` stands for up to three words in between."""

    def __init__(self, words: str, fragments: str = "") -> None:
        """`fragments` match inside words too, for languages that inflect or have no spaces."""
        whole = _alternatives(words).replace(" ~ ", " (?:[a-z0-9-]+ ){0,3}")
        self._pattern = rf"(?:^|[^a-z0-9_])(?:{whole})(?:$|[^a-z0-9_])"
        if fragments:
            self._pattern += f"|{_alternatives(fragments)}"

    @cached_property
    def _matcher(self) -> SchemaValidator:
        # With hundreds of alternatives, an automaton is many times as fast as `re`.
        return line_matcher(self._pattern)

    def __call__(self, text: str) -> bool:
        return self._matcher.isinstance_python(text)

    def removed(self, text: str) -> str:
        return re.sub(self._pattern, " ", text) if self(text) else text


def _alternatives(lines: str) -> str:
    return "|".join(line.strip() for line in lines.strip().splitlines())


_APP = "(app|application|program|game|it|window|editor|client|server|process|daemon|worker|service|tab)"
_TROUBLE = "(crash(es|ing|ed)?|freez(e|es|ing)|bugs?|issues?|problems?|errors?|glitch(es)?|lags?|complaints?)"
_SUDDENLY = "(unexpectedly|immediately|instantly|randomly|abruptly|suddenly)"
_QUITS = "(closes|quits|exits|shuts (down|off)|terminates|dies|died|aborts)"
_NOT = "(doesnt|does not|dont|do not|didnt|did not|wont|will not|wouldnt|isnt|is not|arent|are not|never|not)"
_FAILS_TO = f"{_NOT} (even |always |seem to |being |getting |get |be )?"
_WOULD_BE = "(would|d|itd) be (so |really |very |super |even )?"
_PLEASE = "(please|pls|plz|kindly|(can|could) (you|we))"
_WONT_START = (
    f"({_NOT}|no longer|fails to) (even )?(open|start|launch)s?($|[.,!]| (at all|anymore|after|since))"
)
_CANNOT = "(cant|cannot|can not|couldnt|could not|unable to|not able to|impossible to|can no longer)"

HARMLESS = Cue(f"""
    (no|zero|without|without any|not a single|not one|never any|no more) {_TROUBLE}( (or|and|nor) {_TROUBLE})?
    (never|havent|have not|not|yet to) (once )?(had|seen|experienced?|encountered|noticed|found) ~ {_TROUBLE}
    (never|no longer|(has|does)( not|nt)|stopped|used to) (once |even )?(crash|freez|froze|lag)[a-z]*
    (thanks?|thank you) for fixing ~ {_TROUBLE}|(fixed|solved|resolved) (the|my|that|all) ~ {_TROUBLE}
    {_TROUBLE} (is|are|was|were|ha(s|ve) been|got|seems?) (now |finally |all )?(fixed|gone|resolved|solved)
    (bug|crash|error|glitch)[- ]free|crash (course|test|diet|bandicoot|reporting|reporter|analytics)
    car crash
    {_CANNOT} (wait|live without|recommend|believe|imagine|thank|complain|beat|go wrong|say enough|get enough)
    {_CANNOT} (stop (using|playing)|be happier|ask for|fault|put it down)
    never (fails|lets me down|disappoints)|nothing (is )?wrong|not bad|hang (of|out|on)
    freeze (panes?|rows?|columns?|header)|streak freeze|pip freeze|(wouldnt|dont) change a thing
    wish i (had )?(found|known|knew|discovered)|would (highly |definitely )?recommend
    (dont|do not) (hesitate|know|think|care|mind|understand)|error (handling|messages? (should|could))
""")
CRASH = Cue(
    f"""
    (kills|closes|quits|takes down) the (whole |entire )?(app|game|process|server|program)
    {_QUITS} (the (second|moment)|as soon as|when|whenever|every time|on me|right)|unfortunately,? ~ stopped
    ^{_WONT_START}|(app|aplicativo) fecha|crash(es|ed|ing|s|loop)?|crahs[a-z]*|chrash[a-z]*
    force[- ]?(clos|quit|stop)[a-z]*|anr|seg ?faults?|segmentation fault|sig(segv|abrt|bus|ill)
    core dump(ed)?|panic(s|ked)|kernel panic|blue ?screen|bsod|ctd
    (clos(es|ed|ing)|quits|exits|shut(s|ting)?|restarts|reboots)( down| off)? (by |on )?(itself|its own)
    ({_QUITS}|closing|quit) ~ {_SUDDENLY}|({_SUDDENLY}|just|then) {_QUITS}
    {_APP} (just |always |will )?({_QUITS}|blows up|gets killed|has stopped)
    keeps? (on )?(closing|stopping|quitting|shutting|restarting|dying)
    (makes|causes) the app (to )?(close|quit)|(kicks|kicked|kicking|throws|boots) me (out|back)
    (back|me) to (the|my) (home ?screen|desktop)|freez(e|es|ing)|froze(n)?|hangs|hanging|hung|locks up
    locked up|deadlocks?|unresponsive|not responding|stop(s|ped) responding
    (unhandled|uncaught|fatal) (exception|error|promise rejection)|out of memory|oom|{_APP} {_WONT_START}
    {_CANNOT} (even )?(open|start|launch) (the|this) (app|game)|nullpointerexception|stack overflow error
    se (cierra|cerró|bloquea|congela|cuelga)|plante|plantage|se ferme|fecha sozinho|trava(ndo)?
    si (chiude|blocca)
    """,
    "stürzt|absturz|abstürz|abgestürzt|friert|вылета|вылет|зависа|падает|闪退|崩溃|卡死|閃退|クラッシュ|落ちる"
    "|落ちます|強制終了|フリーズ|튕|강제 ?종료",
)
DEFECT = Cue(
    f"""
    bug(s|gy|ged)?|broken?|breaks|glitch[a-z]*|regression|defect|malfunction[a-z]*|typos?|misspel[a-z]*
    fail(s|ed|ing|ure|ures)?|errors?|[a-z]+error|[a-z]*exception|incorrect(ly)?|wrong(ly)?|inaccurate
    corrupt[a-z]*|{_FAILS_TO}(work|load|open|sync|sav|show|display|updat|send|sent)[a-z]*
    {_FAILS_TO}(connect|play|appear|arriv|respond|refresh|render)[a-z]*
    {_FAILS_TO}(respect|honou?r|appl[yi]|recogni[sz]|match|receiv|trigger|fir(e|ing)|finish)[a-z]*
    {_NOT} ~ (correctly|properly|as expected)|stop(s|ped) [a-z]+ing|no longer|used to work
    (please|pls|plz) fix|fix (it|this|the|your|please)|nothing happens|does nothing|no effect
    (is|are|gets?|being|silently) (ignored|dropped)
    {_CANNOT} (even )?((log|sign) ?(in|up|on)|register|connect|open|load|pay|check ?out|access|save|upload)
    (blank|white|black|empty) (screen|page|window)|stuck|disappear[a-z]*|vanish[a-z]*
    (lost|loses|deleted|wiped) (all|my)|data loss|(charged|billed) ~ (twice|double|again)
    double[- ]charg[a-z]*|overlap[a-z]*|cut off|misaligned|garbled|flicker[a-z]*|off by|memory leak|leaks
    drains?|draining|(logs|logging|signs|signing) me out|(logged|signed) out|(times|timed|timing) out
    infinite loop|spins? forever|unexpected(ly)?|steps to reproduce|(500|502|503|404) on
    returns? ~ (500|502|503|404|nan|null|undefined)|vulnerab[a-z]*|xss|(sql|command) injection|upside down
    sideways|no (funciona|abre|carga|puedo)|não (funciona|abre|carrega|consigo)
    ne (fonctionne|marche) (pas|plus)|non funziona|erreur|erro|errore|falla|(funktioniert|geht|lädt) ~ nicht
    werkt niet
    """,
    "fehler|не работает|ошибк|не могу|не открыва"
    "|无法|错误|不能用|打不开|できません|できない|不具合|エラー|오류|안 ?돼",
)
TROUBLE = Cue(f"""
    choppy|stutter[a-z]*|forgets|(comes?|came) out|(every|each) time|whenever|by itself|until i|though$
    still (shows|says)|nicht|nichts|{_CANNOT}|{_NOT} [a-z]+|problems?|issues?|missing|gone|slow(er|ly)?
    lag(s|gy|ging)?|sluggish|takes (forever|ages)|instead of|expected|should (be|not|have|return|show)
    shouldnt|twice|duplicat[a-z]*|resets?|reverts?|ignores|drops
    (since|after) (the |this |your |last |latest |recent )*(update|upgrade|updating|upgrading)
    keeps? [a-z]+ing|raises|throws|truncat[a-z]*|inconsistent[a-z]*|invalid|blurry|unreadable|unusable
    even (though|when|if|after)|no (sound|audio|notifications?)|too (early|late)|negative|mismatch[a-z]*
    out of (sync|order)|stale|skips|blank
""")
REQUEST = Cue(
    f"""
    should be (possible|an? (way|option|setting))|ought to (have|add)|looking forward to (a|an)
    why is there no|would (really |also )?(make|save|let|allow)|would be (a|an|so|much)|being able to
    (you|they) (plan|planning)|(please|pls|plz) (make|put|create|build|translate)|should (offer|let)
    could use|bitte ~ (einbauen|ergänzen)|(feature|enhancement) (request|idea|suggestion)|suggestions?
    proposal|i (suggest|propose)|nice to have|wish ?list
    ({_PLEASE}|should) ~ (add|support|allow|include|implement)
    {_PLEASE} (offer|provide|introduce|bring|let|give us|make (a|an|it possible)|consider)
    (can|could) (we|i) (please )?(get|have)|{_WOULD_BE}(nice|great|good|cool)
    {_WOULD_BE}(helpful|useful|awesome|amazing|handy|better|perfect|convenient)
    (would|id|wed) (really |absolutely |also )?(love|like|appreciate|prefer)|would (really )?help|if only
    i wish|wish (it|there|you|i could)|(hope|hoping) (you|they|for|to see)|any (plans?|chance)
    (how|what) about|consider (adding|supporting)|bring back
    (an? |the )(option|ability|setting|toggle) (to|for)
    (needs|need|lacks|want|missing) (a|an|more|better|support)|(should|to) be able to
    there (is|s) no (way|option)|theres no (way|option)|no (way|option) to|on the roadmap
    when will ~ (support|add|be available|come)|only thing (missing|it lacks)
    (is|are) there (a|any) (way|plan)s? to
    (mode|support|version|widget|option|integration|theme|feature),? (please|pls|plz|when)|as an? ~ i want
    sería (genial|bueno|útil)|me gustaría|ojalá|agreguen|añadan|seria (bom|ótimo|legal)|gostaria|adicionem
    ajoutez?r?|(ce )?serait (bien|super|génial|pratique)|jaimerais|wäre (schön|toll|super|gut)|wünsche
    sarebbe (bello|utile)
    """,
    "hinzufüg|добавьте|хотелось бы|希望|建议|请添加|欲しい|ほしい|要望|추가해|좋겠",
)
ENDS_WITH_PLEASE = re.compile(
    r"(?!.*\b(?:fix|help|refund|back|reply)\b)\W*(?:[\w-]+,? ){1,5}(?:please|pls|plz)\W*$"
)
OPENS_WITH_REQUEST = re.compile(
    r"\W*(?:please )?(?:add|allow|support|implement|provide|introduce|enable|expose|offer|let (?:me|us|users)"
    r"|make it possible|ability to|option to|improve|needs?|make \S+(?: \S+)? (?:configurable|optional))\b"
    r"(?! (?:to|button|is|team|was|never|help|(?:\w+ )?(?:button|screen|page|dialog) (?:is|does|crash|fail)))"
)
WISH_FOR_A_FIX = Cue(
    "(wish|hope|nice if|great if|would like) ~ (didnt|did not|wouldnt|stop(ped)?|fix(ed)?|worked)"
)
QUESTION = Cue(
    "how (do|can|would|should) (i|we|you|one)|how to|where (is|are|do|can)|what (is|does)|question"
)
OPINION = Cue(
    """
    love[sd]?|great|awesome|amazing|excellent|perfect(ly)?|fantastic|best|good|nice|thanks?|thank you
    wonderful|brilliant|helpful|useful|recommend(ed)?|easy to use|works (well|fine)|(five|5) stars|ok|okay
    cool|beautiful|flawless(ly)?|expensive|overpriced|not worth|not for me|rude|waste of
    customer (service|support)|paywall|too many ads|rip ?off|scam|greedy|terrible|awful|worst|hate|boring|meh
    refund|excelente|genial|gracias|ótimo|merci|danke|toll|ottima
    """,
    "отлично|спасибо|好用|最高|좋아요|👍|❤",
)

GRAVE = Cue("""
    data loss|(los(t|es?|ing)|(delete|wipe|erase)[sd]) ~ (data|notes|work|files|photos|progress)
    (lost|deleted|wiped|erased) (all|everything)|all (of )?my ~ (gone|lost|deleted|disappeared|vanished)
    corrupt[a-z]*|(charged|billed|charges) ~ (twice|double)|double[- ]charg[a-z]*|vulnerab[a-z]*|xss
    (sql|command) injection|security (hole|issue|flaw|bug)
    (someone elses|another users|other users|other peoples)|outage|production is down
""")
AT_LAUNCH = Cue(f"""
    (on|at|upon|during|after) (app )?(launch|start ?up|boot|(start|open|opening)($|[.,!]))|splash screen
    (i|to|cant|cannot) (even )?(open|start|launch) (it|the app|this app)|{_WONT_START}
""")
BLOCKING = Cue(f"""
    {_CANNOT} (even )?(log ?in|sign ?(in|up)|register|pay|check ?out|use|access)|unusable|locked out
    regression|urgent
    (login|log in|sign[- ]?in|payments?|checkout) ~ (fail[a-z]*|broken|not work[a-z]*|doesnt work)|all users
    blocker
""")
COSMETIC = Cue("""
    typos?|misspel[a-z]*|spelling|cosmetic|misaligned|alignment|padding|off[- ]cent(er|re)|minor|tooltip
    blurry|(small|tiny|little) (bug|issue|glitch|thing)|overlap[a-z]*|cut off|wrong (colou?r|icon|font)
""")
