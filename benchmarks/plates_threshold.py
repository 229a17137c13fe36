"""Error of the contrast threshold on simulated observers: adaptive against fixed contrasts.

python benchmarks/plates_threshold.py [--observers 400]

Observers follow a Weibull curve, not the logistic that the estimate assumes. Their thresholds lie
between 4 and 50. Fixed designs step evenly through all levels, or through only that range, which
takes knowledge that a real experimenter lacks. All designs use the same estimator.
"""

import argparse

import numpy as np

from similis.plates.threshold import LEVELS, estimate_threshold, next_contrast

LOWEST, HIGHEST = 4, 50
TRIALS = (10, 20, 40, 80)


def simulate(random):
    """For one observer: (design, trials) -> log error, and whether the interval holds the truth."""
    truth = np.exp(random.uniform(np.log(LOWEST), np.log(HIGHEST)))
    shape, lapse = random.uniform(2, 6), random.uniform(0, 0.1)

    def answer(contrast):
        seen = 1 - 0.5 ** ((contrast / truth) ** shape)
        return random.random(np.shape(contrast)) < 0.01 + (0.99 - lapse) * seen

    def judge(contrasts, correct):
        found = estimate_threshold(contrasts, correct)
        return np.log(found.estimate / truth), found.low <= truth <= found.high

    outcomes, contrasts, correct = {}, [], []
    for trial in range(1, max(TRIALS) + 1):
        contrasts.append(next_contrast(contrasts, correct))
        correct.append(answer(contrasts[-1]))
        if trial in TRIALS:
            outcomes["adaptive", trial] = judge(contrasts, correct)
    narrow = [level for level in LEVELS if LOWEST <= level <= HIGHEST]
    for design, levels in (("fixed, all levels", LEVELS), ("fixed, 4 to 50", narrow)):
        for trials in (*TRIALS, 2 * max(TRIALS)):
            fixed = np.array(levels)[((np.arange(trials) + 0.5) / trials * len(levels)).astype(int)]
            outcomes[design, trials] = judge(fixed, answer(fixed))
    return outcomes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--observers", type=int, default=400)
    random = np.random.default_rng(0)
    observers = [simulate(random) for _ in range(parser.parse_args().observers)]
    print(f"{'design':20}{'trials':>7}{'RMS log error':>15}{'95% coverage':>14}")
    for design, trials in observers[0]:
        errors, covered = np.transpose([observer[design, trials] for observer in observers])
        print(f"{design:20}{trials:7}{np.sqrt((errors**2).mean()):15.3f}{covered.mean():14.0%}")


if __name__ == "__main__":
    main()
