"""The manual, checked against the code that it describes."""

import json
import re
from argparse import SUPPRESS, ArgumentParser, _SubParsersAction
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import pytest

from voicedesk import skills
from voicedesk.cli.arguments import _parser
from voicedesk.config.settings import PRIVATE_VALUES, RULES, Settings
from voicedesk.models.catalogue import MODELS, PROFILES, ROLES
from voicedesk.models.progress import format_size

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(DOCS.rglob("*.md"))]
LISTED_MODELS = {id: model for id, model in MODELS.items() if not model.imported}
ROLE_WORDS = {
    "asr": "recogniser",
    "llm": "chat",
    "tts": "voice",
    "vad": "voice detector",
    "turn": "endpointing",
    "encoder": "sentence encoder",
}

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())


def read(page: str | Path) -> str:
    return (DOCS / page).read_text("utf-8")


def prose(page: Path) -> str:
    """The page without its fenced code."""
    return re.sub(r"(?ms)^```.*?^```", "", read(page))


def names(text: str) -> list[str]:
    return re.findall(r"`([^`]+)`", text)


def table(page: str, first_heading: str) -> dict[str, list[str]]:
    """Maps each name in a table's first column to the other cells of its row."""
    (block,) = (each for each in read(page).split("\n\n") if each.startswith(f"| {first_heading} |"))
    rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in block.splitlines()[2:])
    return {name: cells for first, *cells in rows for name in names(first)}


def anchors(page: Path) -> set[str]:
    """The anchors that GitHub gives the page's headings."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page: Path) -> Iterator[tuple[Path, str]]:
    """The file and anchor of each relative link or image."""
    for link in re.findall(r'(?:\]\(|src=")([^)"]+)', prose(page)):
        if "://" not in link:
            path, _, anchor = link.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


def parsers(parser: ArgumentParser) -> Iterator[ArgumentParser]:
    yield parser
    for action in parser._actions:
        if isinstance(action, _SubParsersAction):
            for subparser in action.choices.values():
                yield from parsers(subparser)


@each_page
def test_links_and_anchors_resolve(page):
    for target, anchor in links(page):
        assert target.exists()
        assert not anchor or anchor in anchors(target), f"{target.name} has no heading for #{anchor}"


def test_every_page_is_linked_from_another():
    linked = {target for page in PAGES for target, _ in links(page) if target != page}
    assert set(PAGES) - linked <= {ROOT / "README.md"}


@each_page
def test_source_paths_exist(page):
    paths = re.findall(r"`((?:voicedesk|tests|benchmarks|packaging|resources|scripts)/[\w./-]*)`", read(page))
    assert [path for path in paths if not (ROOT / path).exists()] == []


def test_the_architecture_names_real_files_and_the_enforced_layers():
    page = read("architecture.md")
    paths = [name for name in names(page) if "/" in name and name != "voicedesk/"]
    assert [path for path in paths if not (ROOT / "voicedesk" / path).exists()] == []
    (layers,) = re.findall(r"(?s)\nlayers = \[(.*?)\]", read(ROOT / "pyproject.toml"))
    packages = [name for name in re.findall(r"\w+", layers) if (ROOT / "voicedesk" / name).is_dir()]
    assert list(table("architecture.md", "Package")) == packages


def test_pages_named_in_the_code_exist():
    folders = ("voicedesk", "tests", "benchmarks", "packaging", "resources", "scripts")
    files = (
        path for folder in folders for kind in ("py", "txt") for path in (ROOT / folder).rglob(f"*.{kind}")
    )
    named = {page for path in files for page in re.findall(r"\bdocs/([\w/-]+\.md)", read(path))}
    assert [page for page in named if not (DOCS / page).exists()] == []


@pytest.mark.parametrize("parser", [*parsers(_parser())], ids=lambda parser: parser.prog)
def test_every_command_and_flag_is_documented(parser):
    """A flag counts only on a line that names its command, or in the table of options."""
    command = parser.prog.removeprefix("voicedesk ")
    lines = [line for page in DOCS.glob("*.md") for line in read(page).splitlines()]
    about_it = "\n".join(line for line in lines if re.search(rf"(`|voicedesk |^    ){command}\b", line))
    assert about_it
    documented = set(re.findall(r"--[\w-]+", about_it)) | {"-h", "--help", "--json"}
    for option, (commands, _) in table("commands.md", "Option").items():
        if commands == "all" or ("window" if command == "voicedesk" else f"`{command}`") in commands:
            documented.add(option.split()[0])
    flags = {flag for action in parser._actions if action.help != SUPPRESS for flag in action.option_strings}
    assert flags - documented == set()


def test_every_ctl_action_is_documented():
    (ctl,) = (parser for parser in parsers(_parser()) if parser.prog == "voicedesk ctl")
    (actions,) = (action.choices for action in ctl._actions if action.dest == "action")
    assert set(table("desktop.md", "`voicedesk ctl`")) == set(actions)


def test_the_table_of_models_matches_the_catalogue():
    assert table("models.md", "Model") == {
        id: [
            ROLE_WORDS[model.role],
            str(len(model.languages)) if len(model.languages) > 2 else ", ".join(model.languages),
            format_size(model.download_bytes),
            format_size(model.memory_bytes),
            "yes" if model.tested == "real-weights" else "no",
        ]
        for id, model in LISTED_MODELS.items()
    }


def test_the_table_of_profiles_matches_the_catalogue():
    rows = table("models.md", "Profile")
    assert list(rows) == list(PROFILES)
    for id, (*roles, sizes) in rows.items():
        choices = [list(getattr(PROFILES[id], role)) for role in ROLES]
        assert [*map(names, roles)] == choices
        totals = (
            sum(getattr(MODELS[first], size) for first, *_ in choices)
            for size in ("download_bytes", "installed_bytes", "memory_bytes")
        )
        assert sizes == ", ".join(map(format_size, totals))


def test_the_catalogue_has_the_published_scores_and_jobs():
    scored = {
        id: (model.score, set(model.jobs)) for id, model in LISTED_MODELS.items() if model.score is not None
    }
    block = read("performance.md").partition("<!-- answers -->")[2].partition("<!-- end -->")[0]
    kinds, _, *columns = zip(
        *(line[2:-2].split(" | ") for line in re.findall(r"(?m)^\| .*", block)), strict=True
    )
    assert scored == {
        id: (int(score), {kind for kind, cell in zip(kinds[2:], cells, strict=True) if "**" in cell})
        for id, score, *cells in columns
    }


def test_the_table_of_settings_matches_the_settings():
    rows, defaults = table("settings.md", "Setting"), asdict(Settings())
    assert set(rows) == set(defaults)
    for key, (default, meaning) in rows.items():
        if key not in ("system_prompt", "global_talk_key", "dictation_key"):  # too long, or varies by system
            assert default == f"`{json.dumps(defaults[key])}`", key
        if limits := re.search(r"from ([\d.]+ to [\d.]+)", RULES[key].allowed):
            assert limits[1] in meaning.replace(",", ""), key
        if (longest := re.search(r"to ([\d,]+) characters", RULES[key].allowed)) and longest[1] != "500":
            assert longest[0] in meaning, key


def test_the_privacy_settings_are_listed():
    assert set(table("settings.md", "Unreadable")) == set(PRIVATE_VALUES)


def test_every_export_of_the_skills_package_is_documented():
    documented = {name.partition("(")[0] for name in names(prose(DOCS / "skills.md"))}
    assert set(skills.__all__) - documented == set()


def test_each_table_of_figures_has_its_benchmark_command_and_hardware():
    page = read("performance.md")
    for part, block in re.findall(r"(?s)<!-- (\w+) -->(.*?)<!-- end -->", page):
        assert (ROOT / "benchmarks" / f"{part}.py").exists()
        assert f"`./run bench {part}`" in page
        assert "Measured on" in block
        assert not re.search(r"(?i)\btarget\b|\bmissed\b", block), part
