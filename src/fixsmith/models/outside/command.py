"""The plain adapter: the prompt on stdin, Markdown on stdout."""

from fixsmith.contracts.control import Deadline, Progress
from fixsmith.models.outside.launch import MAX_REPLY_BYTES, REPLY_TOO_LONG, AgentFailed, Launcher


def converse(launcher: Launcher, prompt: str, deadline: Deadline, progress: Progress) -> str:
    question, answer = launcher.scratch / "prompt.md", launcher.scratch / "reply.md"
    question.write_text(prompt, encoding="utf-8")
    # Opened first, since the agent could leave a link to another file in its place.
    with answer.open("w+b") as reply, launcher.spawn(question, answer) as process:
        finished = process.wait(deadline)
        if finished.exit_code or finished.timed_out:
            raise launcher.failure(f"it ended with exit status {finished.exit_code}", finished)
        data = reply.read(MAX_REPLY_BYTES + 1)
    if len(data) > MAX_REPLY_BYTES:
        raise AgentFailed(REPLY_TOO_LONG)
    return data.decode("utf-8-sig", errors="replace")
