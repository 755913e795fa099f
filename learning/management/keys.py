"""Asking the person at the terminal."""

from prompt_toolkit import PromptSession
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent

ESCAPE = "\x1b"


def choose(choices: dict[str, str], way_out: str) -> str:
    """Show what each key does, and return the first of them that is pressed. Escape and Ctrl-D give `way_out`."""
    bindings = KeyBindings()

    @bindings.add("<any>")
    @bindings.add("escape", eager=True)
    @bindings.add("c-d")
    @bindings.add("enter")
    def pressed(event: KeyPressEvent) -> None:
        key = way_out if event.data in (ESCAPE, "\x04") else event.data
        if key in choices:
            event.app.exit(result=key)

    @bindings.add("<bracketed-paste>")
    def pasted(event: KeyPressEvent) -> None:
        """Pasted text is no answer."""

    menu = [part for key, meaning in choices.items() for part in (("bold ansicyan", key), ("", f" {meaning}  "))]
    return PromptSession[str](key_bindings=bindings, erase_when_done=True).prompt([*menu])


def edit_line(label: str, text: str = "") -> str:
    """Let the person change `text`. Returns nothing if they give up with Ctrl-C."""
    try:
        return PromptSession[str](erase_when_done=True).prompt([("bold", f"{label}: ")], default=text).strip()
    except (KeyboardInterrupt, EOFError):
        return ""
