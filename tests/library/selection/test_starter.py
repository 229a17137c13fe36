from collections import Counter

from similis.features.table import Features
from similis.selection.starter import starter_set

LABELS = {f"{label}/{number}.jpg": f"class {label}" for label in range(25) for number in range(4)}


def test_without_features_the_seed_picks_one_of_each_label():
    first = starter_set(LABELS, seed=0)
    assert sorted(LABELS[name] for name in first) == sorted(set(LABELS.values()))
    assert first == starter_set(LABELS, seed=0) != starter_set(LABELS, seed=1)


def test_with_features_the_most_typical_stands_for_its_label():
    labels = {"a1": "a", "a2": "a", "a3": "a", "b1": "b", "b2": "b", "c1": "c"}
    features = Features(["a1", "a2", "a3", "b2"], [[9, 0], [1, 1], [0, 1], [0, 0]], "test")
    assert starter_set(labels, features, at_least=1) == ["a2", "b2", "c1"]


def test_few_labels_each_give_several():
    labels = {name: str(index % 3) for index, name in enumerate(LABELS)}
    assert Counter(labels[name] for name in starter_set(labels)) == {"0": 7, "1": 7, "2": 7}


def test_a_tiny_study_is_its_own_starter_set():
    assert starter_set({"x": "", "y": ""}) == ["x", "y"]
