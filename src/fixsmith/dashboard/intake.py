"""Takes in reports that are pasted or uploaded."""

from collections.abc import Awaitable, Callable, Sequence

from nicegui import events, ui

from fixsmith.api.service import orders, records
from fixsmith.api.service.access import Access
from fixsmith.contracts.feedback import Triage, Upload
from fixsmith.contracts.run import RunResult
from fixsmith.contracts.serving import Submission
from fixsmith.dashboard.parts import Part, box, button, complain, panel, words
from fixsmith.dashboard.visit import Visit
from fixsmith.proof.wording import count

# A message on the page's socket holds a million bytes, and a character may take six of them.
MAX_PASTED_CHARACTERS = 150_000


class Intake:
    def __init__(self, visit: Visit, refresh: Callable[[], Awaitable[None]], *, triages: bool) -> None:
        """Only a repository that is on this disk `triages`."""
        self._visit, self._refresh = visit, refresh
        with panel("Add reports"):
            self._pasted = ui.textarea("A report, a crash log or an export").props("outlined dense rows=2")
            self._pasted.on("paste", self._too_long, js_handler=_unless_it_fits(MAX_PASTED_CHARACTERS))
            with box("line"):
                if triages:
                    button("Triage", self._triage, main=True)
                    self._picker()
                fix = button("Fix now", visit.action(self._fix, visit.open_run, self._failed))
                fix.props('title="Skips triage. With no text, it fixes the failing tests."')
            with box("status").props("role=status"):
                self._status = Part(_status)

    def _picker(self) -> None:
        megabytes = self._visit.settings.serve.body_mb
        limit = f"An upload may have at most {megabytes} MB. For more, run: fixsmith triage FILE"

        async def uploaded(event: events.MultiUploadEventArguments) -> None:
            # Or the same file could not be chosen again.
            picker.reset()
            self._status.show(f"Reading {count(len(event.files), 'file')}…", ())
            await self._take_in([Upload(name=each.name, data=await each.read()) for each in event.files])

        def failed() -> None:
            picker.reset()
            self._failed(f"The upload failed. {limit}")

        picker = ui.upload(
            multiple=True,
            auto_upload=True,
            max_total_size=megabytes * 2**20,
            on_multi_upload=uploaded,
            on_rejected=lambda: complain(limit),
        ).classes("hidden")
        picker.on("failed", failed, [])
        # A browser opens its file chooser only from the click itself.
        button("Upload files").on("click", js_handler=f"() => runMethod({picker.id}, 'pickFiles', [])")

    def _too_long(self) -> None:
        self._failed(f"That is over {MAX_PASTED_CHARACTERS:,} characters. Upload it as a file.")

    def _fix(self, access: Access) -> RunResult:
        report = self._pasted.value or ""
        return orders.submit(access, Submission(inputs={"report": report}, repo=self._visit.repo))

    async def _triage(self) -> None:
        text = self._pasted.value or ""
        if not text.strip():
            self._failed("Paste a report first, or upload a file.")
        else:
            await self._take_in([Upload(data=text)], pasted=text)

    async def _take_in(self, uploads: Sequence[Upload], pasted: str | None = None) -> None:
        async def taken(result: Triage) -> None:
            if self._pasted.value == pasted and not result.reasons:
                self._pasted.value = ""
            known = len(result.items) - result.added
            summary = f"{count(result.added, 'new report')}, in {count(len(result.groups), 'group')}."
            summary += f" {known:,} came before." if known else ""
            notes = [f"{file.name}: {note}" for file in result.files for note in file.notes]
            await self._refresh()
            self._status.show(
                " ".join([summary if result.added else "Nothing is new.", *notes]), result.reasons
            )

        repo = self._visit.repo
        await self._visit.action(
            lambda access: records.take_in(access, uploads, repo=repo), taken, self._failed
        )()

    def _failed(self, problem: str) -> None:
        self._status.show("", (problem,))


def _status(summary: str, problems: Sequence[str]) -> None:
    if summary:
        words(summary)
    for problem in problems:
        words(problem).classes("bad")


def _unless_it_fits(characters: int) -> str:
    """Refuses a paste whole, where `maxlength` would cut it short without a word."""
    return f"""(event) => {{
        if (event.clipboardData.getData('text').length + event.target.value.length > {characters}) {{
            event.preventDefault();
            emit();
        }}
    }}"""
