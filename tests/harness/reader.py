"""A reader who types a page's commands into terminals, and compares what they print with the page."""

import re
import subprocess

from harness.pages import is_shown
from harness.processes import TOOLS, Process, free_port, is_listening, until
from harness.stack import stand_in

# Sika works in the background, so a reader who is too quick runs these again. They change nothing.
ONLY_READS = re.compile(r"(sika (list|orders|show|export) .*\n|sika (list|orders)\n|cat .*\n)+")
DONE = "-- the block has ended --\n"


class Terminal(Process):
    """A shell that ends at the first command that fails."""

    def __init__(self, log, cwd, env):
        super().__init__(["bash", "-e"], log, cwd, env, stdin=subprocess.PIPE)

    def type(self, commands):
        self.popen.stdin.write(commands.encode())
        self.popen.stdin.flush()

    def run(self, commands):
        """Types `commands`, and gives what they print."""
        before = self.output()
        self.type(f"{commands}\nprintf -- '{DONE}'\n")
        until(lambda: self.output().count(DONE) > before.count(DONE) or self.popen.poll() is not None, 180, self.output)
        assert self.popen.poll() is None, f"{commands}failed:\n{self.output()}"
        return self.output().removeprefix(before).removesuffix(DONE)


class Reader:
    """Commands in terminal 1 run to their end. Each other terminal runs one server, in the folder of terminal 1.

    The pages use Sika's default ports, which something else may hold, so free ones take their place.
    """

    def __init__(self, project):
        self.project, self.terminals = project, {}
        self.ports = {"8000": free_port(), "9000": free_port(), "9100": free_port()}
        shop, sika, simulator = self.ports.values()
        self.server_ports = {2: simulator, 3: sika, 4: shop}
        script = f"""case $1 in
            dev) exec {project.binary} "$@" --port {sika} ;;
            init) {project.binary} "$@" && sed -i s/:8000/:{shop}/ sika.toml ;;
            *) exec {project.binary} "$@" ;;
            esac"""
        self.env = {
            **project.env,
            "PATH": stand_in(project.folder / "bin", "sika", script),
            "PORT": str(shop),
            "SIKA_URL": f"http://127.0.0.1:{sika}",
            "PIP_NO_INDEX": "1",
            "PIP_FIND_LINKS": str(TOOLS / "wheels"),
        }
        self.open(1, project.folder)

    def open(self, number, folder):
        self.terminals[number] = Terminal(self.project.folder / f"terminal-{number}.log", folder, self.env)
        self.project.callback(self.terminals[number].kill)

    def follow(self, page):
        typed = printed = None
        for block in (block for block in page.blocks() if block.terminal):
            text = re.sub(r"(?<=127\.0\.0\.1:)\d+", lambda port: str(self.ports[port[0]]), block.text)
            match block.language, block.terminal:
                case "sh", 1:
                    typed, printed = text, self.terminals[1].run(text)
                case "sh", number:
                    self.start_server(number, text)
                case _, 1:
                    self.check_answer(typed, printed, text)
                case _, number:
                    self.terminals[number].wait_for(text)

    def start_server(self, number, commands):
        self.open(number, self.terminals[1].run("pwd").strip())
        self.terminals[number].type(commands)
        until(lambda: is_listening(self.server_ports[number]), what=self.terminals[number].output)

    def check_answer(self, typed, printed, shown):
        if not is_shown(shown, printed):
            assert ONLY_READS.fullmatch(typed), f"{typed}printed:\n{printed}but the page shows:\n{shown}"
            # Until a payment is recorded, `sika show` fails.
            again = f"({typed}) || true"
            run = self.terminals[1].run
            until(lambda: is_shown(shown, run(again)), what=lambda: f"{run(again)}is not:\n{shown}")

    def shipped(self):
        return re.findall(r"shipping (\S+)", self.terminals[4].output())
