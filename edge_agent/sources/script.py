"""Runs the owner's sensor script, again and again, and takes each line that it prints."""

import grp
import os
import signal
import subprocess
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from edge_agent.formats.lines import MAX_LINE_CHARACTERS
from edge_agent.readings.store import ReadingStore
from edge_agent.sources.intake import POLL_SECONDS
from edge_agent.sources.messages import Message, MessageFollower
from edge_agent.sources.settings import Source
from fedmq_core.durations import seconds
from fedmq_core.inbox import Inbox
from firmware_profiles.limits import release

SENSOR_GROUPS = ("dialout", "gpio", "i2c", "spi", "input", "video")


class Script(MessageFollower):
    """A script may print once and end, or go on printing. No shell is involved."""

    def __init__(
        self, source: Source, store: ReadingStore, folder: Path, bell: threading.Event
    ) -> None:
        super().__init__(source, store)
        self._folder = folder
        self._lines: Inbox[str] = Inbox(bell)
        self._process: subprocess.Popen[str] | None = None
        self._due = self._heard_at = time.monotonic()

    @property
    def pause(self) -> float:
        return POLL_SECONDS if self._process else self._due - time.monotonic()

    def poll(self) -> None:
        self._keep_running()
        messages = [Message(self.source.name, "value", *each) for each in self._lines.take()]
        if messages:
            with self._store.changing():
                self._take_messages(messages)

    def _keep_running(self) -> None:
        now, name = time.monotonic(), self.source.name
        if self._process and (code := self._process.poll()) is not None:
            self._report("", f"{name} failed with exit code {code}" if code else None)
            self.stop()
        elif self._process and now - self._heard_at > seconds(self.source.timeout):
            self._report("", f"{name} printed nothing for {self.source.timeout}; starting it again")
            self.stop()
        if not self._process and now >= self._due:
            self._due, self._heard_at = now + seconds(self.source.every), now
            try:
                self._start()
            except OSError as error:
                self._report(
                    "", f"cannot run {name}: {error.strerror}. Check the source's command."
                )

    def _start(self) -> None:
        self._process = subprocess.Popen(
            self.source.command or [],
            cwd=self._folder,
            env=os.environ | {"PYTHONUNBUFFERED": "1"},  # or lines would come late, in bursts
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            encoding=self.source.codec,
            errors="surrogateescape",
            start_new_session=True,
            **_as_the_owner_of(self._folder),
        )
        release(self._process.pid)
        threading.Thread(target=self._listen, args=[self._process.stdout], daemon=True).start()

    def _listen(self, output: IO[str]) -> None:
        with output:
            text = ""
            while line := output.readline(MAX_LINE_CHARACTERS):
                self._heard_at, text = time.monotonic(), text + line
                is_indented = text.startswith(("{\n", "[\n")) and line[0] not in "]}"
                if not is_indented or len(text) > MAX_LINE_CHARACTERS:
                    self._lines.put(text.strip(), len(text))
                    text = ""

    def stop(self) -> None:
        if process := self._process:
            if process.poll() is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            self._process = None


def _as_the_owner_of(folder: Path) -> dict[str, Any]:
    """Under `sudo fedmq-agent check`, a script has no more rights than under the service."""
    owner = folder.stat()
    if os.geteuid() != 0 or owner.st_uid == 0:
        return {}
    groups = [group.gr_gid for group in grp.getgrall() if group.gr_name in SENSOR_GROUPS]
    return {"user": owner.st_uid, "group": owner.st_gid, "extra_groups": groups}
