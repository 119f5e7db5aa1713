import unittest

from totals import totals_by_category


class TotalsTest(unittest.TestCase):
    def test_amounts_are_summed_and_the_largest_total_comes_first(self):
        sales = [
            {"category": "tea", "cents": 350},
            {"category": "cake", "cents": 420},
            {"category": "tea", "cents": 275},
        ]
        self.assertEqual(totals_by_category(sales), [("tea", 625), ("cake", 420)])

    def test_equal_totals_go_by_name(self):
        sales = [{"category": "soup", "cents": 515}, {"category": "bread", "cents": 515}]
        self.assertEqual(totals_by_category(sales), [("bread", 515), ("soup", 515)])
