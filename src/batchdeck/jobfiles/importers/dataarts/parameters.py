"""A job's parameters. DataArts evaluates expressions anywhere and Batchdeck only in `params`."""

import re
from collections.abc import Mapping

from batchdeck.jobfiles.importers.dataarts.dates import translate_date
from batchdeck.model.errors import InvalidInput

EXPRESSION = re.compile(r"#\{([^{}]*)\}")
REFERENCE = re.compile(r"\$\{([^{}\s]+)\}")
GET_PARAM = re.compile(r"""#\{\s*Job\.getParam\(\s*["']([^"']+)["']\s*\)\s*\}""")
LONGEST_VALUE = 1 << 16


class Parameters:
    def __init__(self, originals: Mapping[str, str]) -> None:
        self.values: dict[str, str] = {}  # the job file's `params`
        self.problems: dict[str, str] = {}  # why a parameter was left out, by its original name
        self._originals = originals
        self._names: dict[str, str] = {}
        self._evaluated: dict[str, str | None] = {}  # None while under way, and after a failure
        for name in originals:
            try:
                self._names[name] = self._add(name, self._value_of(name))
            except InvalidInput as error:
                self.problems[name] = str(error)

    def carry(self, text: str) -> str:
        """`text` with each expression moved into a parameter, and each `${name}` under its new name."""

        def renamed(found: re.Match[str]) -> str:
            if found[1] in self.problems:
                raise InvalidInput(f"it needs the parameter {found[1]}, where {self.problems[found[1]]}")
            return f"${{{self._names.get(found[1], found[1])}}}"

        text = REFERENCE.sub(renamed, GET_PARAM.sub(r"${\1}", text))
        text = EXPRESSION.sub(lambda found: f"${{{self._share('date', translate_date(found[1]))}}}", text)
        if "#{" in text:
            raise InvalidInput("it has an expression, opened by #{, that cannot be read.")
        return text

    def used_in(self, carried: str) -> list[str]:
        return [name for name in REFERENCE.findall(carried) if name in self.values]

    def require_known(self, carried: str) -> str:
        for name in REFERENCE.findall(carried):
            if name not in self.values:
                raise InvalidInput(f"${{{name}}} is not a parameter of the job.")
        return carried

    def name_for(self, carried: str) -> str:
        """A parameter whose value is the whole of `carried`, such as "${dt} 00:00"."""
        parts = REFERENCE.split(self.require_known(carried))
        if len(parts) == 3 and not parts[0] + parts[2]:
            return parts[1]
        spelled = (self.values[part] if n % 2 else part.replace("$", "$$") for n, part in enumerate(parts))
        return self._share("text", "".join(spelled))

    def _value_of(self, name: str) -> str:
        if name not in self._originals:
            raise InvalidInput(f"${{{name}}} is not a parameter of the job.")
        if name not in self._evaluated:
            self._evaluated[name] = None
            self._evaluated[name] = self._evaluate(self._originals[name])
        value = self._evaluated[name]
        if value is None or len(value) > LONGEST_VALUE:
            raise InvalidInput(f"${{{name}}} has no value that can be worked out.")
        return value

    def _evaluate(self, text: str) -> str:
        def spell(found: re.Match[str]) -> str:
            if found[0] == "$":
                return "$$"
            if found[0] == "#{":
                raise InvalidInput("an expression, opened by #{, cannot be read.")
            return self._value_of(found[2]) if found[2] else translate_date(found[1])

        return re.sub(
            rf"{EXPRESSION.pattern}|{REFERENCE.pattern}|\$|#\{{", spell, GET_PARAM.sub(r"${\1}", text)
        )

    def _share(self, stem: str, value: str) -> str:
        made = (name for name in self.values if name not in self._names.values())
        return next((name for name in made if self.values[name] == value), None) or self._add(stem, value)

    def _add(self, wish: str, value: str) -> str:
        """Parameters become environment variables, so they take such names."""
        stem = re.sub(r"^(?=\d|BATCHDECK_|$)|[^A-Za-z0-9_]", "_", wish)
        name, number = stem, 1
        while name in self.values or (name != wish and name in self._originals):
            number += 1
            name = f"{stem}_{number}"
        self.values[name] = value
        return name
