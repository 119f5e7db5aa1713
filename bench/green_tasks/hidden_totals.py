import unittest

from totals import totals_by_category


class HiddenTotalsTest(unittest.TestCase):
    def test_no_sales_give_no_totals(self):
        self.assertEqual(totals_by_category([]), [])

    def test_refunds_count_against_their_category(self):
        sales = [{"category": name, "cents": cents} for name, cents in [("z", 9), ("a", 12), ("m", 9), ("a", -14)]]
        self.assertEqual(totals_by_category(sales), [("m", 9), ("z", 9), ("a", -2)])
