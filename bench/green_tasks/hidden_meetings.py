import unittest

from meetings import overlaps


class HiddenMeetingsTest(unittest.TestCase):
    def test_a_long_meeting_overlaps_all_within_it(self):
        meetings = {"day": ("08:00", "17:00"), "b": ("09:00", "10:00"), "z": ("10:00", "10:30")}
        self.assertEqual(overlaps(meetings), {("b", "day"), ("day", "z")})

    def test_the_same_hours_overlap_and_no_meetings_do_not(self):
        self.assertEqual(overlaps({"b": ("14:00", "15:00"), "a": ("14:00", "15:00")}), {("a", "b")})
        self.assertEqual(overlaps({}), set())
