"""Checks quality, intervals, the forecast and the default stop against people's answers.

    python benchmarks/calibration.py DATA FEATURES [quality intervals forecast stop]

Features are kept in the folder FEATURES. A measured quality comes from two halves of the people, or
of the answers where people are not recorded. If featureless fits to the halves correlate at r, a
model of answers from the first has its correlation with the second's, over the root of r.
"""

import argparse
from functools import cache
from itertools import combinations
from pathlib import Path

import numpy as np
from data_sets import image_features, read_all, sample

import similis
from similis.embedding.results.pairs import sample_pairs, summarise_pairs
from similis.embedding.results.scoring import predictive_losses
from similis.evaluation.halves import split_halves
from similis.forecast.estimate import make_forecast
from similis.forecast.outlook import judgments_needed, log_odds, quality_of
from similis.forecast.stopping import Measures, has_converged
from similis.selection.sizes import round_size

BUDGETS = {
    "birds": (0.5, 1, 2, 4, 8, 16),
    "shoes": (2.5, 5, 10, 20, 50, 125),
    "faces": (10, 20, 40, 80, 160, 400),
}
"""Judgments an image."""
AMPLE = {"birds": 4, "shoes": 20, "faces": 20}
MOST_A_HALF = 60_000


def priors(name):
    return dict.fromkeys([None, image_features(arguments.data / name, arguments.features)])


def label(name, features):
    return f"{name}{'' if features is None else ', features'}"


def summary(model, stimuli):
    return summarise_pairs(model.over(stimuli), *sample_pairs(len(stimuli), most=6000))


def correlation(one, other):
    return np.corrcoef(one.similarity, other.similarity)[0, 1]


@cache
def halves(name):
    both = split_halves(read_all(arguments.data / name), np.random.default_rng(0))
    return [sample(half, MOST_A_HALF, 0) for half in both]


@cache
def fitted(name, half, each, features):
    """A default fit to `each` judgments an image from one half, or to all of it."""
    judgments = halves(name)[half]
    count = len(judgments) if each is None else round(each * len(judgments.stimuli))
    return similis.fit(sample(judgments, count, 1), features=features, seed=half)


def quality():
    print("| Data | Judgments an image: claimed / measured quality |\n|---|---|")
    errors, inside, inverted, clear = {True: [], False: []}, [], 0, 0
    for name, budgets in BUDGETS.items():
        other = sample(halves(name)[1], 4000, 0)
        wholes = [summary(fitted(name, half, None, None), other.stimuli) for half in (0, 1)]
        models = []
        for features in priors(name):
            cells = []
            for each in budgets:
                model = fitted(name, 0, each, features)
                forecast = make_forecast(model)
                now, ours = forecast["now"], summary(model, other.stimuli)
                measured = correlation(ours, wholes[1]) / correlation(*wholes) ** 0.5
                errors[each >= AMPLE[name]].append(now["quality"] - measured)
                inside.append(now["low"] <= measured <= now["high"])
                cells.append(f"{each:g}: {now['quality']:.2f} / {measured:.2f}")
                losses = predictive_losses(model.over(other.stimuli), other, draws=64)
                needed = judgments_needed(forecast, 0.95)
                models.append((losses, now["quality"], needed.expected if needed else np.inf))
            print(f"| {label(name, features)} | {'; '.join(cells)} |", flush=True)
        for better, worse in combinations(sorted(models, key=lambda each: each[0].mean()), 2):
            gains = worse[0] - better[0]
            if gains.mean() > 3 * gains.std() / len(gains) ** 0.5:
                clear += 1
                inverted += (better[1] < worse[1]) + 1j * (better[2] > worse[2])
    for ample, found in errors.items():
        near = np.sum(np.abs(found) <= (0.05 if ample else 0.1))
        print(
            f"{'Ample' if ample else 'Few'} judgments: errors from {min(found):+.3f} to "
            f"{max(found):+.3f}, and {near} of {len(found)} within {0.05 if ample else 0.1}"
        )
    print(f"Inside the interval: {sum(inside)} of {len(inside)}")
    print(
        f"Of {clear} pairs where one model predicts clearly better, it claims less in "
        f"{inverted.real:.0f}, and asks for more to reach 0.95 in {inverted.imag:.0f}"
    )


def intervals():
    print("| Data | Features | Judgments an image: disjoint 90% intervals |\n|---|---|---|")
    for name, budgets in BUDGETS.items():
        stimuli, given = halves(name)[0].stimuli, list(priors(name))
        for count in range(2 * len(given) - 1):
            cells = []
            for each in (budgets[1], budgets[3], None):
                one, other = (
                    summary(fitted(name, half, each, given[count > half]), stimuli)
                    for half in (0, 1)
                )
                apart = one.similarity_low > other.similarity_high
                apart |= other.similarity_low > one.similarity_high
                cells.append(f"{each or 'all'}: {apart.mean():.1%}")
            print(f"| {name} | {('neither', 'one', 'both')[count]} | {'; '.join(cells)} |")


def forecast():
    """The error in the total at which the quality of five times the judgments is foreseen."""
    print("| Data | Judgments an image at the forecast: its error |\n|---|---|")
    starts, errors = {"birds": (2, 4, 8), "shoes": (10, 20, 50), "faces": (40, 80, 160)}, []
    for name, budgets in starts.items():
        judgments = read_all(arguments.data / name)
        for features in priors(name):
            cells = []
            for each in budgets:
                count = each * len(judgments.stimuli)
                early, late = (
                    [
                        make_forecast(similis.fit(sample(judgments, n, s), None, 3, features))
                        for s in range(arguments.seeds)
                    ]
                    for n in (count, 5 * count)
                )
                target = float(quality_of(np.mean([log_odds(f["now"]["quality"]) for f in late])))
                needed = [judgments_needed(each, target) for each in early]
                found = [(count + more.expected) / (5 * count) - 1 for more in needed]
                errors += [
                    (e, n.low <= 4 * count <= n.high) for e, n in zip(found, needed, strict=True)
                ]
                cells.append(f"{each}: {', '.join(f'{error:+.0%}' for error in found)}")
            print(f"| {label(name, features)} | {'; '.join(cells)} |", flush=True)
    near, inside = sum(abs(error) <= 0.3 for error, _ in errors), sum(each for _, each in errors)
    print(f"Of {len(errors)}, {near} are within 30%, and {inside} inside their interval")


def stop():
    """Rounds of a server's size, on whole sessions of birds in a random order."""
    judgments = read_all(arguments.data / "birds")
    size = round_size(len(judgments.stimuli))
    for features in priors("birds"):
        stops = []
        for seed in range(arguments.seeds):
            turn = np.random.default_rng(seed).permutation(judgments.session.max() + 1)
            ordered = judgments.subset(np.argsort(turn[judgments.session], kind="stable"))
            rounds, previous = [], None
            for count in range(size, len(judgments), size):
                model = similis.fit(
                    ordered.subset(slice(count)), None, 3, features, previous, count
                )
                measures, outlook = (
                    similis.measure_convergence(model, previous),
                    make_forecast(model),
                )
                claimed = None if outlook["verdict"] else outlook["now"]["quality"]
                agreements = measures.member_agreement, measures.consecutive_agreement
                rounds.append(Measures(count, *agreements, claimed))
                previous = model
                if has_converged(rounds):
                    break
            stops.append(f"{count:,}")
        print(f"{label('birds', features)}: stops after {', '.join(stops)} judgments", flush=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (quality, intervals, forecast, stop)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("features", type=Path)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--seeds", type=int, default=2)
    arguments = parser.parse_intermixed_args()
    for part in arguments.parts:
        parts[part]()
