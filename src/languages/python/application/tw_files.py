"""Files for a test to upload or name: the project's own samples, or else small ones of the kind that the code reads."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Iterator

from tw_project import Project
from tw_reading import fields_read
from tw_terms import Field, File, literal
from tw_values import text as text_for

CONTENTS = {
    "csv": "name,amount\nAda,10\nGrace,20\n",
    "json": '[{"name": "Ada", "amount": 10}]\n',
    "txt": "Ada has 10 apples\nGrace has 20\n",
}
# One pixel, which Pillow takes for an image.
PICTURE = File(
    "photo.gif", b"GIF89a\x01\x00\x01\x00\x00\x00\x00,\x00\x00\x00\x00\x01\x00\x01\x00\x00\x02\x02D\x01\x00;"
)
NOTES = File("notes.txt", b"Meeting notes")
REPORT = File("report.pdf", b"%PDF-1.4")
# A file that only has `test` in its name may be one that a test left behind.
SAMPLE = re.compile(r"(test|fixture).*/|sample|example")
LARGEST_SAMPLE = 100_000


def extension_read(text: str) -> str:
    """By the library that the code reads or writes with."""
    return next((it for it in CONTENTS if re.search(rf"\b{it}\.(load|read|Dict|writ|dump)|read_{it}\(", text)), "txt")


@functools.lru_cache(maxsize=None)
def samples(project: Project) -> list[str]:
    """The nearest to the new test first."""
    found = []
    for folder, inner, names in os.walk(project.root):
        inner[:] = [it for it in inner if not re.match(r"\.|node_modules|site-packages|__pycache__", it)]
        paths = [os.path.join(folder, it) for it in names]
        found += [it for it in paths if SAMPLE.search(os.path.relpath(it, project.root)) and os.path.isfile(it)]
    small = [it for it in found if 0 < os.path.getsize(it) <= LARGEST_SAMPLE]
    return sorted(small, key=lambda it: (-len(os.path.commonpath([it, project.home])), it))


def sample(project: Project, *extensions: str) -> File | None:
    for path in [it for it in samples(project) if it.rpartition(".")[2] in extensions][:1]:
        steps = os.path.relpath(path, os.path.dirname(project.home)).split(os.sep)
        up = steps.count("..")
        folder = f"Path(__file__).parents[{up}]" if up else "Path(__file__).parent"
        return File(steps[-1], sample=f"{folder} / {literal('/'.join(steps[up:]))}")
    return None


def ordinary(project: Project, field: Field, text: str) -> File:
    """For the code in `text`."""
    if field.kind == "image" or re.search("image|photo|avatar|picture|logo", field.name):
        return sample(project, "png", "jpg", "gif") or PICTURE
    extension = "csv" if "csv" in field.name else extension_read(text)
    if extension == "txt":
        return NOTES
    columns = fields_read(text, r"\brow") if extension == "csv" else ()
    table = [[it.name for it in columns], *([text_for(it, at, "") for it in columns] for at in (0, 1))]
    content = "".join(",".join(it) + "\n" for it in table) if columns else CONTENTS[extension]
    return sample(project, extension) or File(f"data.{extension}", content.encode())


def others(file: File, text: str) -> Iterator[tuple[File, str]]:
    """Files that the code in `text` may treat differently, each with what sets it apart."""
    if re.search(r"extension|splitext|endswith|content_type|suffix|mimetype|Allowed", text):
        for it in (it for it in (NOTES, REPORT, PICTURE) if it != file):
            yield it, f"{it.name.partition('.')[2]} file"
    if file.name.endswith(".csv"):
        yield File("data.csv", b"unknown,columns\n1,2\n"), "unknown columns"
    if file.name.endswith(".json"):
        yield File("data.json", b"not json"), "malformed file"
