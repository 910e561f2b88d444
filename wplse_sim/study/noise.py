"""Error distributions. Each has mean 0 and variance 1."""

from typing import Literal

import numpy as np
from pydantic import Field

from wplse_sim.arrays import Floats
from wplse_sim.settings import Settings


class Noise(Settings):
    """A subclass with a `kind` is a value of the setting `errors`."""

    def draw(self, rng: np.random.Generator, shape: tuple[int, int]) -> Floats:
        """Independent errors."""
        raise NotImplementedError


class Normal(Noise):
    """Standard normal."""

    kind: Literal["normal"] = "normal"

    def draw(self, rng: np.random.Generator, shape: tuple[int, int]) -> Floats:
        return rng.standard_normal(shape)


class Student(Noise):
    """Student's t, scaled."""

    kind: Literal["t"] = "t"
    df: float = Field(default=5.0, gt=2)

    def draw(self, rng: np.random.Generator, shape: tuple[int, int]) -> Floats:
        return rng.standard_t(self.df, shape) * np.sqrt(1 - 2 / self.df)


class Laplace(Noise):
    """Double exponential."""

    kind: Literal["laplace"] = "laplace"

    def draw(self, rng: np.random.Generator, shape: tuple[int, int]) -> Floats:
        return rng.laplace(0, np.sqrt(0.5), shape)


class Skewed(Noise):
    """A centred gamma distribution. At the default skewness it is the exponential."""

    kind: Literal["skewed"] = "skewed"
    skewness: float = Field(default=2.0, ge=0.001, le=100)

    def draw(self, rng: np.random.Generator, shape: tuple[int, int]) -> Floats:
        mean = 4 / self.skewness**2
        return (rng.standard_gamma(mean, shape) - mean) / np.sqrt(mean)


class Contaminated(Noise):
    """Normal errors, of which a share have `scale` times the others' standard deviation."""

    kind: Literal["contaminated"] = "contaminated"
    share: float = Field(default=0.05, ge=0, le=1)
    scale: float = Field(default=5.0, gt=0, le=1e8)

    def draw(self, rng: np.random.Generator, shape: tuple[int, int]) -> Floats:
        deviation = np.where(rng.random(shape) < self.share, self.scale, 1.0)
        return rng.standard_normal(shape) * deviation / np.sqrt(1 - self.share + self.share * self.scale**2)
