# mypy: disable-error-code="import-not-found,import-untyped"
"""Seeded simulations for lessons. Every result that goes on a slide is also printed."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from skills.kit.slides import DeckError
from skills.kit.slides.content import Block, Chart, Series, Slide, paragraph, table
from skills.kit.slides.data import bin_labels, binned
from skills.kit.slides.settings import Settings

SIMULATION_KEYS = ("type", "population", "n", "trials", "seed")
MOST_DRAWS = 10_000_000
_MOST_SIZES = 5


@dataclass(frozen=True)
class Population:
    name: str
    mean: float
    deviation: float
    draw: Callable[[Any, tuple[int, ...]], Any]


POPULATIONS = {
    "exponential": Population("exponential values", 1, 1, lambda rng, shape: rng.exponential(1, shape)),
    "uniform": Population("uniform values", 0.5, math.sqrt(1 / 12), lambda rng, shape: rng.random(shape)),
    "normal": Population("normal values", 0, 1, lambda rng, shape: rng.standard_normal(shape)),
    "dice": Population("rolls of a die", 3.5, math.sqrt(35 / 12), lambda rng, shape: rng.integers(1, 7, shape)),
    "coin": Population("tosses of a coin", 0.5, 0.5, lambda rng, shape: rng.integers(0, 2, shape)),
}


def simulate(given: Settings, title: str) -> list[Slide]:
    name = given.get("population", "exponential").lower()
    population = POPULATIONS.get({"die": "dice", "skewed": "exponential"}.get(name, name))
    if not population:
        raise DeckError(f"population must be one of {', '.join(POPULATIONS)}, not {name!r}")
    seed, kind = given.whole("seed", 1, 0, 2**32), given.get("type", "sample means").lower()
    if "running" in kind or "large" in kind:
        return [Slide(title, _running_mean(population, given.whole("trials", 1000, 100, 1_000_000), seed))]
    if not any(word in kind for word in ("sampl", "clt", "central")):
        raise DeckError(
            f"type must be `sample means` or `running mean`, not {kind!r}. For another simulation,"
            " save its results as a CSV file with a seeded numpy script, and chart that"
        )
    sizes, trials = given.wholes("n", [1, 5, 30], 1, 10_000), given.whole("trials", 5000, 100, 1_000_000)
    if len(sizes) > _MOST_SIZES or max(sizes) * trials > MOST_DRAWS:
        raise DeckError(f"give at most {_MOST_SIZES} values of n, and keep n times trials within {MOST_DRAWS:,}")
    return _sample_means(population, sizes, trials, seed, title)


def _reported(*lines: str) -> list[Block]:
    print("; ".join(lines))
    return [paragraph(line, "bullet") for line in lines]


def _sample_means(population: Population, sizes: list[int], trials: int, seed: int, title: str) -> list[Slide]:
    slides, rows = [], [["Sample size", "Mean of the means", "Their spread (SD)", "Theory: σ/√n", "Skewness"]]
    for size in sizes:
        means = population.draw(np.random.default_rng([seed, size]), (trials, size)).mean(axis=1)
        error, spread = population.deviation / math.sqrt(size), means.std(ddof=1)
        skewness = (((means - means.mean()) / means.std()) ** 3).mean()
        centres, counts = binned(means)
        density = np.exp(-(((centres - population.mean) / error) ** 2) / 2) / (error * math.sqrt(2 * math.pi))
        expected = (density * trials * (centres[1] - centres[0])).round(1)
        series = (Series("Simulated", tuple(counts.tolist())), Series("Normal curve", tuple(expected.tolist())))
        heading = f"Sample means of {population.name}, n = {size}"
        chart = Chart("histogram", heading, "Sample mean", "Number of samples", bin_labels(centres), series)
        row = [str(size), f"{means.mean():z.3f}", f"{spread:.3f}", f"{error:.3f}", f"{skewness:z.2f}"]
        results = _reported(
            f"{trials:,} samples of size {size}, with seed {seed}",
            f"Mean {row[1]}; theory says {population.mean:g}",
            f"Standard deviation {row[2]}; σ/√n is {row[3]}",
            f"Skewness {row[4]}; a normal curve has 0",
        )
        slides.append(Slide(f"{title} (n = {size})" if sizes[1:] else title, [chart, *results]))
        rows.append(row)
    return slides + [Slide(f"{title}: results", [table(rows)])] * bool(sizes[1:])


def _running_mean(population: Population, trials: int, seed: int) -> list[Block]:
    means = population.draw(np.random.default_rng(seed), (trials,)).cumsum() / np.arange(1, trials + 1)
    counts = range(trials // 100, trials + 1, trials // 100)
    series = (
        Series("Running mean", tuple(round(float(means[count - 1]), 4) for count in counts)),
        Series("True mean", (population.mean,) * len(counts)),
    )
    heading = f"Running mean of {population.name}"
    chart = Chart("line", heading, "Number of draws", "Mean so far", tuple(map(str, counts)), series)
    steps = (f"After {count:,} draws: {means[count - 1]:z.3f}" for count in (trials // 100, trials // 10, trials))
    return [chart, *_reported(f"The true mean is {population.mean:g}", *steps, f"Drawn with seed {seed}")]
