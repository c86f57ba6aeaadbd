import random

from auditor.hosts.address import parse_authority

LABELS = ["a", "api", "0", "12", "0x", "0xf", "-", "a-", "ab--c", "xn--a", "xn--bcher-kva", "", "a_b", "a" * 130]


def test_lowercase_name_parses_as_its_uppercase_form_does():
    """Only the lowercase form can skip the URL parser."""
    generator = random.Random(0)
    for _ in range(3000):
        name = ".".join(generator.choices(LABELS, k=generator.randint(1, 4)))
        assert parse_authority(name, "https") == parse_authority(name.upper(), "https"), name
