"""notes.py is a command line over a SQLite file with a table `notes`."""

import sqlite3
import subprocess
import sys
import tempfile
import unittest
from contextlib import closing
from pathlib import Path


class NotesCase(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.database = Path(folder.name) / "notes.db"

    def notes(self, *arguments):
        command = [sys.executable, "notes.py", "--db", str(self.database), *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=False)


class NotesTest(NotesCase):
    def test_notes_are_listed_in_order_with_their_ids(self):
        self.notes("add", "buy milk")
        self.notes("add", "water the fern")
        self.assertEqual(self.notes("list").stdout, "1: buy milk\n2: water the fern\n")

    def test_a_deleted_note_leaves_the_database(self):
        self.notes("add", "buy milk")
        self.assertEqual(self.notes("delete", "1").returncode, 0)
        with closing(sqlite3.connect(self.database)) as connection:
            self.assertEqual(connection.execute("select * from notes").fetchall(), [])

    def test_deleting_an_unknown_note_fails(self):
        self.assertEqual(self.notes("delete", "8").returncode, 1)
