"""The record of everything that a reader or writer repaired or left out."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from mmpu.utils.progress import format_truncated_list


@dataclass
class Report:
    """Maps the description of each repair type to every location where it was applied."""

    places: dict[str, list[str]] = field(default_factory=dict)

    @classmethod
    def concatenate(cls, reports: Iterable[Report]) -> Report:
        """Return a new report with the entries of all `reports`."""
        merged = cls()
        for report in reports:
            for description, locations in report.places.items():
                merged.add(description, locations)
        return merged

    def add(self, description: str, locations: Iterable[str]) -> None:
        """Append `locations` under `description`. Nothing is added if there are none."""
        for location in locations:
            self.places.setdefault(description, []).append(location)

    def get_counts(self) -> dict[str, int]:
        """Return the number of locations for each description."""
        return {description: len(locations) for description, locations in self.places.items()}

    def format_lines(self) -> list[str]:
        """Return one line for each description, with its count and first locations."""
        return [f"{text} ({len(items)}): {format_truncated_list(items)}" for text, items in self.places.items()]
