"""What every page names must exist: links, anchors, files, commands and options. Its settings examples must load."""

import re
import subprocess
import tomllib
from functools import cache
from urllib.parse import urlsplit

import pytest

from harness.pages import Page, all_pages
from harness.processes import ROOT, TARGET

PAGES = all_pages()
OF_OTHER_TOOLS = {"--workspace", "--all-targets"}
each_page = pytest.mark.parametrize("page", PAGES, ids=str)


@each_page
def test_each_relative_link_and_anchor_resolves(page):
    for link in map(urlsplit, page.links()):
        if not link.scheme:
            target = page.path.parent / link.path if link.path else page.path
            assert target.exists(), link.geturl()
            assert not link.fragment or link.fragment in Page(target).anchors(), link.geturl()


def test_a_reader_can_get_from_the_readme_to_every_page():
    reached = [ROOT / "README.md"]
    for path in reached:
        linked = {(path.parent / urlsplit(link).path).resolve() for link in Page(path).links()}
        reached += [target for target in linked if target.suffix == ".md" and target not in reached]
    assert sorted(reached) == [page.path for page in PAGES]


@pytest.mark.parametrize("page", [page for page in PAGES if str(page) != "CHANGELOG.md"], ids=str)
def test_each_path_in_the_source_exists(page):
    # A path with a word in capitals, such as NAME.rs, is a pattern.
    paths = re.compile(r"(\.ci|cli|docs|examples|functions|infra|shared|tests)/[a-z0-9_./-]*")
    assert [span for span in page.code_spans() if paths.fullmatch(span) and not (ROOT / span).exists()] == []


@cache
def help_of(*command):
    return subprocess.check_output([TARGET / "debug/sika", *command, "--help"], text=True)


def commands():
    listed = help_of().partition("Commands:")[2].partition("\n\n")[0]
    return set(re.findall(r"(?m)^  (\S+)", listed))


def options_in(text):
    return set(re.findall(r"(?<![\w-])--[a-z][a-z-]*", text))


def options_of(command):
    """Not those that its descriptions or examples only mention."""
    pairs = re.findall(r"(?m)^ +(?:-\w, )?(--[a-z-]+)|\[alias: (--[a-z-]+)\]", help_of(*command))
    return {name or alias for name, alias in pairs}


def command_lines(page):
    scripts = [script.replace("\\\n", " ") for script in page.code("sh")]
    return [line.partition(" #")[0] for script in scripts for line in script.splitlines()] + page.code_spans()


@each_page
def test_each_command_exists_with_its_options(page):
    for line in command_lines(page):
        if call := re.match(r"(?:target/debug/)?sika ([a-z][a-z-]*)?(.*)", line):
            command, rest = call.groups()
            assert command is None or command in commands(), line
            assert options_in(rest) <= options_of([] if command in (None, "help") else [command]), line


@pytest.fixture(scope="module")
def known():
    """The options of every command, and of the simulation."""
    simulation = subprocess.check_output([TARGET / "debug/sika-simulation", "--help"], text=True)
    return options_in(simulation).union(*(options_of([command]) for command in commands() - {"help"}))


@each_page
def test_each_option_that_is_named_alone_exists(page, known):
    named = [line for line in command_lines(page) if line.startswith(("--", "tests/simulate "))]
    assert options_in(" ".join(named)) - known <= OF_OTHER_TOOLS


def test_the_docs_name_every_command():
    named = {line.split()[1] for page in PAGES for line in command_lines(page) if line.startswith("sika ")}
    assert commands() <= named


SETTINGS = [(page, text) for page in PAGES for text in page.code("toml")]


@pytest.mark.parametrize(("page", "text"), SETTINGS, ids=[str(page) for page, _ in SETTINGS])
def test_each_settings_example_loads(project, page, text):
    """An example may leave out what it is not about. Only secrets may then be missing, and those are not given."""
    given = tomllib.loads(text)
    if "mode" not in given:
        text = f'mode = "test"\n{text}'
    if "destination" not in given:
        text += '[destination]\nurl = "https://shop.example/hooks"\n'
    if "sources" not in given:
        text += '[sources.other]\nprovider = "webrabbit"\n'
    (project.folder / "sika.toml").write_text(text)
    # With no secrets, Sika stops before it could call any of the example's addresses.
    (project.folder / given.get("env_file", ".env")).write_text("")
    problems = project.run("dev", "--port", 0, status=2).stderr.removeprefix("sika: ").splitlines()
    assert problems
    assert [line for line in problems if not re.match(r"SIKA_\w+ is missing or empty", line)] == []
