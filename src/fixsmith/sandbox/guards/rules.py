"""The checks that apply to any program: the user's own rules, and a plain search of other languages' code."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from urllib.parse import unquote_plus

from fixsmith.config.operate import Rule
from fixsmith.config.patterns import line_matcher
from fixsmith.sandbox.guards import containers, kubernetes, sql
from fixsmith.sandbox.guards.calls import INERT, Call, Objection
from fixsmith.sandbox.guards.files import Files, Source
from fixsmith.sandbox.guards.wrappers import SHELLS, is_wrapper

_INTERPRETER = re.compile(r"python[\d.]*|node|deno|bun|tsx|ts-node|ruby|perl|php")
_SOCKET_MOUNT = re.compile(r"""docker\.sock["']?:\s*[/{]|(?:source|src)=[^,\s]*docker\.sock""")
_HOST_PATH = re.compile(r"""\bhostPath\\?["']?\s*:|\bV1HostPathVolumeSource\b""")

_matcher = cache(line_matcher)


def own_rules(call: Call, files: Files, rules: Sequence[Rule]) -> Iterator[Objection]:
    for rule in rules:
        if rule.program.lower() in ("", call.program) and (
            not rule.pattern or any(map(_matcher(rule.pattern).isinstance_python, _texts(call, files)))
        ):
            yield Objection(f"`{call.program}` breaks a rule of yours: {rule.message}")


def text_objections(call: Call, files: Files) -> Iterator[Objection]:
    """For programs whose language the guards do not parse."""
    if call.program in INERT | SHELLS | sql.CLIENTS | kubernetes.PROGRAMS or is_wrapper(call):
        return
    sources = [Source(f"an argument of `{call.program}`", word) for word in call.words[1:]]
    sources += [
        Source(each.name, unquote_plus(each.text)) for each in sources if re.search("[%+]", each.text)
    ]
    sources += files.need(call, "-")
    if _INTERPRETER.fullmatch(call.program) and "-m" not in call.words:
        sources += [each for name in call.operands[:1] for each in files.find(call.cwd, name)]
    if call.program == "curl":
        sent = [*call.values("-T", "--upload-file"), *(word.partition("@")[2] for word in call.words)]
        sources += [each for name in filter(None, sent) for each in files.find(call.cwd, name)]
    for source in sources:
        yield from sql.in_query(source, is_sql=False)
        if call.program not in containers.PROGRAMS and _SOCKET_MOUNT.search(source.text):
            yield Objection(f"{source.name} mounts the Docker socket")
        if _HOST_PATH.search(source.text):
            yield Objection(f"{source.name} has a Kubernetes hostPath volume")
    for name in (word.rpartition("=")[2] for word in call.words[1:] if word.endswith(".sql")):
        yield from (found for each in files.find(call.cwd, name) for found in sql.in_query(each))


def _texts(call: Call, files: Files) -> Iterator[str]:
    texts = [" ".join([call.program, *call.words[1:]]), call.stdin]
    # A shell's script is followed call by call, so that its comments do not count.
    if call.program not in INERT | SHELLS and not is_wrapper(call):
        texts += (source.text for source in files.named_by(call))
    return (text.encode(errors="replace").decode() for text in texts)
