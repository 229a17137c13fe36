"""The slow, obvious twin of the choice model, in plain Python floats."""

import itertools
import math


def similarity(first, second, sensitivity=1.0):
    return math.exp(-10 * sensitivity * math.dist(first, second))


def rank_probability(points, query, references, choices, sensitivity=1.0):
    """P(choices), which are positions among the references, best first. Padding is ignored."""
    on_offer = {
        position: similarity(points[query], points[reference], sensitivity)
        for position, reference in enumerate(references)
        if reference >= 0
    }
    probability = 1.0
    for choice in choices:
        if choice >= 0:
            probability *= on_offer[choice] / sum(on_offer.values())
            del on_offer[choice]
    return probability


def outcome_probabilities(points, query, references, choose):
    """Every way to rank `choose` of the references, with its probability."""
    shown = sum(reference >= 0 for reference in references)
    return {
        outcome: rank_probability(points, query, references, outcome)
        for outcome in itertools.permutations(range(shown), choose)
    }


def odd_probability(points, items, odd, sensitivity=1.0):
    """P(the item at position `odd` is left out)."""
    kept = [
        similarity(*(points[item] for item in items if item != left_out), sensitivity)
        for left_out in items
    ]
    return kept[odd] / sum(kept)
