import unittest

from meetings import overlaps


class MeetingsTest(unittest.TestCase):
    def test_each_overlapping_pair_is_named_once_in_alphabetical_order(self):
        meetings = {"review": ("09:30", "11:00"), "planning": ("09:00", "10:00"), "lunch": ("12:00", "13:00")}
        self.assertEqual(overlaps(meetings), {("planning", "review")})

    def test_meetings_that_only_touch_do_not_overlap(self):
        self.assertEqual(overlaps({"first": ("09:00", "10:00"), "second": ("10:00", "11:00")}), set())
