import pandas as pd
import pytest

from inspector.rules.model_changes import model_roll_outs

FIRST_DAY = pd.Timestamp("2026-01-05", tz="Europe/Berlin")


# A letter is the model that a product ran on that day, "-" a day that it was not made, and "?" a model with no name.
@pytest.mark.parametrize(
    ("products", "roll_outs"),
    [
        pytest.param(["aaaa"], [], id="the first model is no change"),
        pytest.param(["aabb"], [(2, "b")], id="a new model"),
        pytest.param(["aa--", "--bb"], [], id="a product with its own model"),
        pytest.param(["ababababab"], [(1, "b")], id="models that take turns"),
        pytest.param(["abba"], [(1, "b")], id="back within three shifts"),
        pytest.param(["abbba"], [(1, "b"), (4, "a")], id="back after three shifts"),
        pytest.param(["a-----a", "bbbbbbb"], [], id="a pause in a product"),
        pytest.param(["aa??"], [], id="a model with no name"),
        pytest.param(["abbb", "aaab"], [(1, "b")], id="products take it up one by one"),
        pytest.param(["abbbbbbbb", "aaaaaaaab"], [(1, "b"), (8, "b")], id="a product takes it up a week later"),
    ],
)
def test_when_models_went_in(products: list[str], roll_outs: list[tuple[int, str]]) -> None:
    rows = [
        (FIRST_DAY + pd.Timedelta(days=day), str(product), model.strip("?"))
        for product, models in enumerate(products)
        for day, model in enumerate(models)
        if model != "-"
    ]
    found = model_roll_outs(pd.DataFrame(sorted(rows), columns=["start", "product", "model"]))
    assert [((start - FIRST_DAY).days, model) for start, model in found] == roll_outs
