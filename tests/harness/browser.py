"""The console in headless Chromium, as a person uses it."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from harness.processes import until

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
ONLY_LOOPBACK = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
expect.set_options(timeout=60_000)


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
        browser = playwright.chromium.launch(executable_path=program, args=[*QUIET, ONLY_LOOPBACK])
        yield browser
        browser.close()


class Console:
    """A window that has opened the console's address. Screenshots go into the project's folder."""

    def __init__(self, project, page):
        self.project, self.page, self.address = project, page, project.console()
        self.origin = self.address.partition("/?")[0]
        page.set_default_timeout(60_000)
        page.goto(self.address)

    def go(self, path):
        return self.page.goto(self.origin + path)

    def go_until(self, path, selector, text):
        """Loads a page until it shows `text`. On a busy machine, a page can have the count before the last."""

        def shows():
            self.go(path)
            return any(text in found for found in self.page.locator(selector).all_inner_texts())

        until(shows, what=lambda: self.page.inner_text("main"))

    def menu(self, name):
        self.page.get_by_label("Pages").get_by_role("link", name=name).click()

    def search(self, typed):
        self.page.get_by_role("searchbox").fill(typed)
        with self.page.expect_navigation():
            self.page.keyboard.press("Enter")

    def press(self, name, within=None):
        (within or self.page).get_by_role("button", name=name, exact=True).click()

    def follow(self, name):
        with self.page.expect_navigation():
            self.page.get_by_role("link", name=name).first.click()

    def expect_notice(self, text):
        expect(self.page.locator(".notice[role=status]")).to_contain_text(text)

    def rows(self, section):
        """The text of each cell of a section's table, without the labels of a narrow screen."""
        script = "rows => rows.map(row => [...row.cells].map(cell => cell.lastElementChild?.innerText ?? ''))"
        return self.page.locator(f"{section} tbody tr").evaluate_all(script)

    def check_looks(self, name):
        """Nothing is wider than the window, or than the card that it is in."""
        self.page.screenshot(path=self.project.folder / f"{name}.png", full_page=True)
        script = (
            "all => all.filter(box => box.scrollWidth > box.clientWidth + 1).map(box => box.outerHTML.slice(0, 80))"
        )
        assert self.page.locator("html, section").evaluate_all(script) == []
