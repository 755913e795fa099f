"""Splitting a Bash line into simple commands. `shlex` cannot: it knows no substitutions or here-documents."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

_WORD_ENDS = " \t\r\n;&|()<>"
_REDIRECTIONS = ("<<<", "<<-", "&>>", "<<", ">>", "<&", ">&", "&>", ">|", "<>", "<", ">")
_KEYWORDS = {"if", "elif", "else", "while", "until", "do", "{", "coproc"}

# What becomes of a command's exit status. It is "hidden" after `!`, and at the end of a loop or another block.
Status = Literal["used", "hidden", "substituted", "background"]


class _Unclosed(Exception):
    """The line ends inside a quotation or a substitution."""


class Command(NamedTuple):
    """One simple command. It has no words if it is only a redirection, as in `done > log`."""

    words: list[str]  # unquoted
    outputs: tuple[str, ...] = ()  # the files that it redirects to
    operator: str = ";"  # what joins it to the command before: `&&`, `||`, `|` or `;`
    subshell: tuple[int, ...] = ()  # where in the line each subshell around it starts, outermost first
    inputs: Sequence[str] = ()  # the text that here-documents, here-strings or a pipe give it
    status: Status = "used"
    appends: bool = False  # whether it redirects with `>>`


def parse(line: str) -> list[Command]:
    """Return a line's commands in the order they run: of a broken line, those before the fault. Never raises."""
    parser = _LineParser(line)
    with suppress(_Unclosed, RecursionError):
        parser.read_script()
    return parser.commands


def is_assignment(word: str) -> bool:
    """Return whether a word sets a variable, as `A=1`, `A+=1` and `A[0]=1` do."""
    name, equals, _ = word.partition("=")
    return bool(equals) and name.removesuffix("+").partition("[")[0].isidentifier()


class _LineParser:
    """Moves through a line from left to right, and collects its commands."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.position = 0
        self.commands: list[Command] = []
        self.operator = ";"  # before the next command
        self.subshell: tuple[int, ...] = ()
        self.is_negated = False  # whether `!` comes before the current pipeline
        # The here-documents that start after the current line: each one's arrow and marker, and its command's `inputs`.
        self.heredocs: list[tuple[str, str, list[str]]] = []

    def peek(self) -> str:
        """Return the next character, or "" at the end of the line."""
        return self.text[self.position : self.position + 1]

    def take(self, *tokens: str) -> str:
        """Move past the first of `tokens` that comes next, and return it. Return "" if none does."""
        if not self.text.startswith(tokens, self.position):
            return ""
        token = next(token for token in tokens if self.text.startswith(token, self.position))
        self.position += len(token)
        return token

    def read_until(self, end: str) -> str:
        """Return the text before the next `end`, and move past both."""
        start = self.position
        stop = self.text.find(end, self.position)
        if stop < 0:
            raise _Unclosed
        self.position = stop + len(end)
        return self.text[start:stop]

    def read_script(self, *ends: str) -> str:
        """Read commands up to one of `ends`, and return that end."""
        list_start = len(self.commands)  # of the commands that `&` would send to the background together
        while self.skip_blanks(lines=True):
            if end := self.take(*ends):
                return end
            if self.operator == ";" and self.peek() not in "&|":
                list_start = len(self.commands)
            if self.take("(("):
                self.skip_balanced("(", ")", 2)
                self.set_status("hidden")
            elif self.take("("):
                start = len(self.commands)
                may_not_run = self.operator == "||" or self.text.endswith(("()(", "() ("), 0, self.position)
                self.read_subshell()
                if may_not_run:  # a fallback, or the body of a function
                    self.set_status("hidden", start)
            elif operator := self.take("&&", "||", "|&", "|"):
                self.operator = "|" if operator == "|&" else operator
            elif not self.text.startswith("&>", self.position) and self.take("&"):
                self.set_status("background", list_start)
            elif not self.take(";", ")"):
                self.read_command()
        if ends:
            raise _Unclosed
        return ""

    def set_status(self, status: Status, start: int = -1) -> None:
        """Set what becomes of the exit status of the commands from `start` on, or of the last one."""
        self.commands[start:] = [
            command if command.status == "background" else command._replace(status=status)
            for command in self.commands[start:]
        ]

    def read_subshell(self) -> None:
        """Read a subshell, up to its closing bracket."""
        outer = self.subshell
        self.subshell = (*outer, self.position)
        self.read_script(")")
        self.subshell = outer

    def read_command(self) -> None:
        """Read one simple command, with its variable prefixes and redirections."""
        words: list[str] = []
        outputs: list[str] = []
        inputs: list[str] = []
        appends = False
        operator = self.operator
        first = len(self.commands)
        while self.skip_blanks():
            start = self.position
            if not self.text.startswith(("<(", ">("), start) and (arrow := self.take(*_REDIRECTIONS)):
                self.skip_blanks()
                target = self.read_word()
                is_descriptor = arrow == ">&" and (target.isdigit() or target == "-")  # 2>&1
                if arrow in ("<<", "<<-"):
                    self.heredocs.append((arrow, target, inputs))
                elif arrow == "<<<":
                    inputs.append(target + "\n")
                elif ">" in arrow and not is_descriptor:
                    outputs.append(target)
                    appends = appends or ">>" in arrow
            elif self.peek() in "\n;&|)":
                break
            elif self.take("("):  # defines a function, or follows `time`
                self.read_script(")")
                return
            else:
                word = self.read_word()
                written = self.text[start : self.position]
                if written.isdigit() and self.peek() in ("<", ">"):  # the 2 of `2>log`
                    continue
                if is_assignment(written) and self.take("("):  # an array
                    self.skip_words_until(")")
                if words:
                    words.append(word)
                elif self.skip_keyword(written):
                    return
                elif not is_assignment(written):
                    words.append(word)
        if words or outputs:
            self.set_status("substituted", first)
            status: Status = "hidden" if self.is_negated else "used"
            self.commands.append(Command(words, tuple(outputs), operator, self.subshell, inputs, status, appends))
        elif operator != "&&" and first == len(self.commands):  # only sets a variable, as in `make; code=$?`
            self.set_status("hidden")
        self.operator = ";"
        self.is_negated = self.is_negated and self.peek() == "|"

    def skip_keyword(self, keyword: str) -> bool:
        """Return whether a word is a keyword. If so, move past what belongs to it, such as the list after `for`."""
        if keyword == "[[":
            self.skip_words_until("]]")
            self.set_status("hidden")
        elif keyword in ("fi", "done", "}"):
            self.set_status("hidden")
        elif keyword == "!":
            self.is_negated = True
        elif keyword in ("for", "select"):
            self.skip_blanks()
            if not self.text.startswith("((", self.position):
                self.skip_words_until(";", "\n")
        elif keyword == "then":  # what follows runs only if the condition succeeded
            self.operator = "&&"
        elif keyword == "function":
            self.skip_blanks()
            self.read_word()
        elif keyword == "case":
            self.skip_words_until("in ", "in\n")
            while self.skip_words_until(")", "esac") == ")":
                if self.read_script(";;&", ";;", ";&", "esac") == "esac":
                    break
            self.set_status("hidden")
        else:
            return keyword in _KEYWORDS
        return True

    def skip_words_until(self, *ends: str) -> str:
        """Move past words until one of `ends` comes, and return that end. Substitutions are still read."""
        while self.skip_blanks():
            if end := self.take(*ends):
                return end
            if not self.take(*_WORD_ENDS):
                self.read_word()
        raise _Unclosed

    def skip_blanks(self, lines: bool = False) -> bool:
        """Move past spaces and comments, and with `lines` past line breaks. Return whether anything is left."""
        while char := self.peek():
            if char == " ":
                self.position += 1
            elif char == "#":
                self.read_rest_of_line()
            elif char == "\n" and lines:
                self.position += 1
                self.read_heredocs()
            elif not self.take("\t", "\r", "\\\n"):
                return True
        return False

    def read_rest_of_line(self) -> str:
        start = self.position
        stop = self.text.find("\n", self.position)
        self.position = len(self.text) if stop < 0 else stop
        return self.text[start : self.position]

    def read_heredocs(self) -> None:
        """Give the text of each here-document that the previous line opened to its command."""
        for arrow, marker, inputs in self.heredocs:
            lines = []
            while self.peek():
                written = self.read_rest_of_line()
                line = written.lstrip("\t").rstrip("\r")
                if line.startswith(marker + ")"):  # Bash lets the substitution around it close on the same line
                    self.position = self.text.rfind(marker + ")", 0, self.position) + len(marker)
                    break
                self.take("\n")
                if line == marker:
                    break
                lines.append((line if arrow == "<<-" else written) + "\n")
            inputs.append("".join(lines))
        self.heredocs = []

    def read_word(self) -> str:
        """Return the next word, without its quotes."""
        start = self.position
        parts: list[str] = []
        if self.take("<(", ">("):
            self.read_subshell()
            return self.text[start : self.position]
        while (char := self.peek()) and char not in _WORD_ENDS:
            self.position += 1
            if char.isalnum():
                parts.append(char)
            elif char == "'":
                parts.append(self.read_until("'"))
            elif char == '"':
                parts.append(self.read_double_quoted())
            elif char == "\\":
                parts.append(self.read_escaped())
            elif char == "$" and self.take("'"):
                parts.append(self.read_until_unescaped("'").replace("\\n", "\n"))
            elif char in "@!+*?" and self.take("("):  # an extended glob
                self.skip_balanced("(", ")")
                return self.text[start : self.position]
            else:
                parts.append(self.read_expansion(char) if char in "$`" else char)
        return "".join(parts)

    def read_escaped(self) -> str:
        """Return the character after a backslash. An escaped line break is nothing."""
        char = self.peek()
        self.position += len(char)
        return "" if char == "\n" else char

    def read_until_unescaped(self, end: str) -> str:
        """Return the text before the next `end` that has no backslash, and move past both."""
        start = self.position
        while not self.take(end):
            if not self.peek():
                raise _Unclosed
            self.position += 2 if self.peek() == "\\" else 1
        return self.text[start : self.position - 1].replace("\\" + end, end)

    def read_double_quoted(self) -> str:
        """Return the text up to the closing double quote."""
        parts: list[str] = []
        while char := self.peek():
            self.position += 1
            if char == '"':
                return "".join(parts)
            if char == "\\" and self.peek() in '$`"\\\n':
                parts.append(self.read_escaped())
            else:
                parts.append(self.read_expansion(char) if char in "$`" else char)
        raise _Unclosed

    def read_expansion(self, char: str) -> str:
        """Return, as written, the expansion that a `$` or a backtick starts, and collect the commands in it."""
        start = self.position - 1
        if char == "`":
            for command in parse(self.read_until_unescaped("`")):
                self.commands.append(command._replace(operator=self.operator, subshell=(*self.subshell, start)))
        elif self.take("(("):
            self.skip_balanced("(", ")", 2)
        elif self.take("("):
            outer_heredocs = self.heredocs
            self.heredocs = []
            self.read_subshell()
            self.heredocs = outer_heredocs
        elif self.take("{"):
            self.skip_balanced("{", "}")
        return self.text[start : self.position]

    def skip_balanced(self, opening: str, closing: str, depth: int = 1) -> None:
        """Move past the bracket that closes the `depth` brackets which are open."""
        while depth:
            if not (char := self.peek()):
                raise _Unclosed
            self.position += 2 if char == "\\" else 1
            depth += (char == opening) - (char == closing)
            if char in "$`":
                self.read_expansion(char)
            elif char == '"':
                self.read_double_quoted()
