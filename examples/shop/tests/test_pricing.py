import unittest

from shop.pricing import format_price


class PricingTest(unittest.TestCase):
    def test_format_price_shows_euros_and_cents(self):
        self.assertEqual(format_price(1205), "12.05 EUR")
