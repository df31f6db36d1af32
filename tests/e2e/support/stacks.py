"""What chance does to the stacks of a real recording."""


def with_stacks(samples):
    """While the kernel moves a stack's page it cannot read it, and records only the leaf. Two such samples may go."""
    samples = list(samples)
    assert sum(sample.values[0] for sample in samples if len(sample.locations) == 1) <= 2
    return [sample for sample in samples if len(sample.locations) > 1]
