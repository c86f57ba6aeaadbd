import random

from auditor.parsers.content import Content
from auditor.sources.classify import describe_file


def test_offsets_are_located_in_any_order():
    generator = random.Random(0)
    text = "".join(generator.choices("aé日😀\n", [2000, 500, 500, 500, 1], k=20_000))
    data = text.encode()
    content = Content(describe_file("a.js", "a.js", len(data), data, tracked=None, mode=0o644, in_state=False), data)
    for _ in range(200):
        indexes = sorted(generator.randint(0, len(text)) for _ in range(2))
        expected = [(text.count("\n", 0, index) + 1, index - text.rfind("\n", 0, index)) for index in indexes]
        location = content.locate(*(len(text[:index].encode()) for index in indexes))
        assert [(location.line, location.column), (location.end_line, location.end_column)] == expected
