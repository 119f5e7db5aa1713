from ordering import CycleError, in_order
from test_ordering import OrderCase


class HiddenOrderTest(OrderCase):
    def test_a_diamond_an_empty_graph_and_a_long_chain(self):
        self.assert_valid_order({"d": ["b", "c"], "b": ["a"], "c": ["a"], "alone": []})
        self.assert_valid_order({})
        self.assert_valid_order({f"step{number}": [f"step{number + 1}"] for number in range(200)})

    def test_cycles_of_any_length_are_errors(self):
        for needs in [{"a": ["a"]}, {"ok": [], "a": ["b"], "b": ["c"], "c": ["a", "ok"]}]:
            with self.assertRaises(CycleError):
                in_order(needs)
