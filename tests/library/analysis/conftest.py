import numpy as np
import pytest

import similis
from tests.library.evaluation.samples import simulated


@pytest.fixture(scope="session")
def flowers(drawn):
    """Simulated judgments of the drawn stimuli, in 20 sessions."""
    return simulated(list(drawn[1]), np.array(list(drawn[1].values())), 400)


@pytest.fixture(scope="session")
def model(flowers):
    return similis.fit(flowers, dimensions=3)
