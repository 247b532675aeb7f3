"""A seeded family of problems that vary in rows, attributes, sparsity, classes, noise, C and gamma.

The examples lie near a curved surface of few dimensions, as real ones do, and are then written in one of five styles.
A seed that has not been tried gives problems that no constant of the solver can have been fitted to.
"""

from dataclasses import dataclass

import numpy as np
import scipy.sparse

ATTRIBUTES = {
    "table": (3, 100),
    "words": (20, 400),
    "embedding": (128, 1536),
    "pixels": (100, 1024),
    "text": (2000, 60_000),
}
ROWS = (1500, 30_000)
MOST_CELLS = 12e6  # of dense data, which keeps the slowest peer to seconds
TASKS = (2, 2, 2, 3, 10, 0)  # numbers of classes; 0 is regression
LEVELS = 5  # of each category in the style `words`
TERMS = 60  # in a text


@dataclass(frozen=True)
class Problem:
    style: str
    rows: int
    attributes: int
    classes: int
    noise: float
    C: float
    narrowness: float
    """Gamma, in units of one over the examples' mean squared distance from their centre."""
    seed: tuple

    @classmethod
    def drawn(cls, seed, number):
        """The styles and tasks take turns, so that every 30 problems have each pair once."""
        random = np.random.default_rng([seed, number])

        def between(low, high):
            return float(np.exp(random.uniform(np.log(low), np.log(high))))

        style = list(ATTRIBUTES)[number % len(ATTRIBUTES)]
        attributes = int(between(*ATTRIBUTES[style]))
        rows = int(between(ROWS[0], min(ROWS[1], MOST_CELLS / (TERMS * 10 if style == "text" else attributes))))
        task, noise = TASKS[number % len(TASKS)], between(0.02, 0.5)
        return cls(style, rows, attributes, task, noise, between(0.3, 100), between(0.15, 2), (seed, number, 1))

    def __str__(self):
        task = f"{self.classes} classes" if self.classes else "regression"
        return f"{self.style}, {self.rows} x {self.attributes}, {task}"

    def data(self):
        """Return X, y and the settings."""
        random = np.random.default_rng(self.seed)
        latent = random.normal(size=(self.rows, min(int(random.integers(3, 25)), self.attributes)))
        centres = random.normal(size=(12, latent.shape[1])) * random.uniform(0, 3)
        latent += centres[random.integers(len(centres), size=self.rows)]
        latent /= latent.std()
        scores = _smooth(random.uniform(0.1, 1) * latent, max(self.classes, 1), random)
        scores += self.noise * random.normal(size=scores.shape) + random.normal(size=scores.shape[1]) / 2
        X = getattr(self, f"_{self.style}")(latent, random)
        mean = np.asarray(X.mean(axis=0)).ravel()
        spread = (X * X).sum() / self.rows - mean @ mean
        settings = {"C": self.C, "gamma": float(self.narrowness / spread)}
        if self.classes:
            return X, scores.argmax(axis=1).astype(float), settings
        return X, scores[:, 0], settings | {"epsilon": max(self.noise, 0.1)}

    def _measured(self, latent, random, count=None):
        clean = _smooth(latent, count or self.attributes, random)
        return clean + random.uniform(0.05, 0.5) * random.normal(size=clean.shape)

    def _table(self, latent, random):
        return self._measured(latent, random)

    def _words(self, latent, random):
        """Categories, one-hot."""
        measured = self._measured(latent, random, self.attributes // LEVELS)
        codes = np.digitize(measured, np.sort(random.normal(size=LEVELS - 1)))
        return np.eye(LEVELS)[codes].reshape(self.rows, -1)

    def _embedding(self, latent, random):
        X = self._measured(latent, random) + random.normal(size=self.attributes)
        return X / np.linalg.norm(X, axis=1, keepdims=True)

    def _pixels(self, latent, random):
        """Bytes over 255, a half or more of them zero."""
        return np.round(100 * (self._measured(latent, random) - random.uniform(0, 0.8))).clip(0, 255) / 255

    def _text(self, latent, random):
        """Counts of terms from a mixture of topics, each with Zipf's law, at unit length."""
        topics = 3 * latent.shape[1]
        weights = np.exp(2 * _smooth(latent, topics, random)).cumsum(axis=1)
        drawn = random.random((self.rows, TERMS)) * weights[:, -1:]
        topic = (drawn[:, :, None] > weights[:, None, :]).sum(axis=2)
        ranks = (self.attributes ** random.random((self.rows, TERMS))).astype(int) - 1
        terms = np.where(ranks < 20, ranks, (ranks + topic * (self.attributes // topics)) % self.attributes)
        places = np.repeat(np.arange(self.rows, dtype=np.int32), TERMS), terms.ravel().astype(np.int32)
        X = scipy.sparse.csr_array((np.ones(terms.size), places), shape=(self.rows, self.attributes))
        X.data = np.sqrt(X.data / TERMS)
        return X


def _smooth(latent, count, random):
    """Random smooth functions of the latent coordinates, each of variance 1."""
    hidden = np.sin(
        latent @ random.normal(size=(latent.shape[1], 64)) / latent.shape[1] ** 0.5 + random.normal(size=64)
    )
    values = hidden @ random.normal(size=(64, count))
    return (values - values.mean(axis=0)) / values.std(axis=0)
