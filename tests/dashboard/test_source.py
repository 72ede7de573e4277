"""Diffs are shown as they are: every line, on the right side, as text."""

import html
import re

from hypothesis import given, settings
from hypothesis import strategies as st

from fixsmith.dashboard.source import Line, as_html, changed_files

PATCH = """\
diff --git a/q.sql b/q.sql
index 1..2 100644
--- a/q.sql
+++ b/q.sql
@@ -7,2 +7,2 @@
--- a comment
+++ another
 index \f here
\\ No newline at end of file
diff --git a/gone.py b/gone.py
deleted file mode 100644
--- a/gone.py
+++ /dev/null
@@ -1 +0,0 @@
-x = 1
"""


def test_lines_that_look_like_headers_are_lines():
    query, gone = changed_files(PATCH)
    assert (query.path, gone.path) == ("q.sql", "gone.py")
    assert query.lines[1:4] == [
        Line("-", "-- a comment", (7, None)),
        Line("+", "++ another", (None, 7)),
        Line(" ", "index \f here", (8, 8)),
    ]
    assert gone.lines[0].text == "deleted file mode 100644"


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.text("<>&\"'`/#\\ \tab=1\ufeff", max_size=30), st.sampled_from(["a.py", "a.html", "a.js", "a"]))
def test_code_stays_text(text, path):
    shown = re.sub(
        r"</?(div|span|i)( (class|data-number)=\"[\w ]*\")?>", "", as_html(path, [Line("+", text)])
    )
    assert "<" not in shown and html.unescape(shown) == f"+{text}"


def test_the_changed_part_of_a_line_is_marked_and_direction_overrides_are_shown():
    shown = as_html("a.py", [Line("-", "if a < b: go()"), Line("+", "if a > b: go()"), Line(" ", "\u202e")])
    assert re.findall(r'changed">(.*?)</', shown) == ["&lt;", "&gt;"]
    assert "\\u202e" in shown
