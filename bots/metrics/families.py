"""Gauges that are read at the moment of a scrape."""

from collections.abc import Mapping
from typing import TypeVar

from prometheus_client.core import GaugeMetricFamily

Labels = TypeVar("Labels", bound=tuple[str, ...])


def single(name: str, meaning: str, value: float) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"hartline_{name}", meaning, value)


def labelled(name: str, meaning: str, labels: str, values: Mapping[Labels, float]) -> GaugeMetricFamily:
    """`labels` has their names, with spaces between."""
    family = GaugeMetricFamily(f"hartline_{name}", meaning, labels=labels.split())
    for key, value in values.items():
        family.add_metric(key, value)
    return family
