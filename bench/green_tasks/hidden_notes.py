from test_notes import NotesCase


class HiddenNotesTest(NotesCase):
    def test_an_empty_store_lists_nothing(self):
        listed = self.notes("list")
        self.assertEqual((listed.returncode, listed.stdout), (0, ""))

    def test_quotes_stay_text(self):
        self.notes("add", "it's'); drop table notes; --")
        self.assertEqual(self.notes("list").stdout, "1: it's'); drop table notes; --\n")

    def test_deleting_one_note_keeps_the_ids_of_the_others(self):
        for text in "abc":
            self.notes("add", text)
        self.notes("delete", "2")
        self.assertEqual(self.notes("list").stdout, "1: a\n3: c\n")
