import unittest

from ordering import CycleError, in_order


class OrderCase(unittest.TestCase):
    def assert_valid_order(self, needs):
        order = in_order(needs)
        self.assertCountEqual(order, set(needs).union(*needs.values()))
        for task, earlier in needs.items():
            for need in earlier:
                self.assertLess(order.index(need), order.index(task))


class OrderTest(OrderCase):
    def test_each_task_comes_after_those_that_it_needs(self):
        self.assert_valid_order({"ship": ["test", "docs"], "test": ["build"], "docs": []})

    def test_a_cycle_is_an_error(self):
        with self.assertRaises(CycleError):
            in_order({"hen": ["egg"], "egg": ["hen"]})
