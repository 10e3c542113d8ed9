from pathlib import Path

from processor.cli.reference import page


def test_the_settings_reference_is_current():
    written = (Path(__file__).parents[2] / "docs/settings.md").read_text()
    assert written == page(), "run: python -m processor.cli.reference > docs/settings.md"
