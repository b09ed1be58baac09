"""The manual points only at things that exist."""

import re
from pathlib import Path

from doorstep.config.limits import Limits
from doorstep.settings import parse_settings

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere_and_the_readme_lists_every_page():
    for page in PAGES:
        prose = re.sub(r"(?s)```.*?```|`[^`]*`", "", page.read_text())
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
            reached = page.parent / target if target else page
            assert reached.exists(), (page.name, target)
            assert not anchor or anchor in anchors(reached), (page.name, target, anchor)
        assert page.name == "README.md" or f"(docs/{page.name})" in PAGES[0].read_text()


def test_each_release_gate_names_a_marked_test():
    gates = re.findall(r"`(\S+\.py)::(\w+)`", (ROOT / "docs/testing.md").read_text())

    assert len(gates) == 21
    for file, test in gates:
        source = (ROOT / "tests" / file).read_text()
        above, found, _ = source.partition(f"def {test}(")
        marked_by_itself = "pytest.mark.surface" in above.rpartition("\n\n\n")[2]
        assert found and (marked_by_itself or "pytestmark = pytest.mark.surface" in above), test


def test_the_example_config_loads_and_every_limit_is_documented():
    page = (ROOT / "docs/configuration.md").read_text()
    described = page + (ROOT / "docs/budgets.md").read_text()

    assert parse_settings(re.search(r"(?s)```toml\n(.*?)```", page)[1], "example").surfaces
    for table, field in Limits.model_fields.items():
        assert f"[limits.{table}]" in described
        assert [key for key in field.annotation.model_fields if f"`{key}`" not in described] == []
