"""Candidates for the data of `write_dataset`, as rows of (image, class, x, y, width, height, score)."""

CAT, DOG, SHARK = 0, 1, 2
CANDIDATES = [(0, CAT, 60, 10, 20, 20, 0.9), (1, DOG, 100, 40, 40, 40, 0.6), (1, SHARK, 10, 50, 30, 30, 0.3)]


def create_candidates(scores, labels=(CAT,)):
    """Return disjoint 8 px boxes, 200 per image, with the given scores. The classes cycle through `labels`."""
    return [
        (index // 200, labels[index % len(labels)], index % 20 * 10, index // 20 % 10 * 10, 8, 8, score)
        for index, score in enumerate(scores)
    ]


def summarize(decisions):
    return sorted((entry["decision"], entry["category"], entry["bbox"]) for entry in decisions)
