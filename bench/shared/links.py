"""Each family's mean reward, from its logit."""

import numpy as np
from scipy.special import expit

LINKS = {"logistic": expit, "poisson": np.exp, "gaussian": np.asarray}
