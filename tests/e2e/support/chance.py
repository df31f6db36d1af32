"""What chance does to a real recording."""

# For perf record. A kernel may add the time of lost samples to the next one, which then weighs more in a PGO profile.
EVEN_PERIODS = "--no-period"


def with_stacks(samples):
    """While the kernel moves a stack's page it cannot read it, and records only the leaf. Two such samples may go."""
    samples = list(samples)
    assert sum(sample.values[0] for sample in samples if len(sample.locations) == 1) <= 2
    return [sample for sample in samples if len(sample.locations) > 1]
