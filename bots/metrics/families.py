"""Gauges that are read at the moment of a scrape."""

from collections.abc import Mapping

from prometheus_client.core import GaugeMetricFamily


def single(name: str, meaning: str, value: float) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"hartline_{name}", meaning, value)


def labelled(name: str, meaning: str, labels: str, values: Mapping[tuple[str, ...], float]) -> GaugeMetricFamily:
    """`labels` has their names, with spaces between."""
    family = GaugeMetricFamily(f"hartline_{name}", meaning, labels=labels.split())
    for key, value in values.items():
        family.add_metric(key, value)
    return family
