"""DataArts date expressions, `#{DateUtil.format(...)}`, as Batchdeck's."""

import re
from collections import Counter

from batchdeck.model.errors import InvalidInput

JAVA_TOKENS = {"yyyy": "yyyy", "yy": "yy", "MM": "mm", "dd": "dd", "HH": "hh24", "mm": "mi", "ss": "ss"}
FORMAT = r"""(?P<quote>["'])(?P<format>.*)(?P=quote)"""
SHORTHAND = re.compile(rf"Job\.get(?P<base>Yesterday|PlanTime)\(\s*{FORMAT}\s*\)")
FORMATTED = re.compile(rf"DateUtil\.format\(\s*(?P<moment>.*?)\s*,\s*{FORMAT}\s*\)")
SHIFTED = re.compile(r"DateUtil\.add(Months|Days|Hours|Minutes)\(\s*(.*?)\s*,\s*([-+]?[0-9]{1,5})\s*\)")
UNITS = {"Days": "", "Hours": "/24", "Minutes": "/24/60"}


def translate_date(expression: str) -> str:
    """`expression` is what stands between `#{` and `}`."""
    unknown = InvalidInput(f"the expression #{{{expression}}} has no counterpart.")
    shifts: Counter[str] = Counter()
    if found := SHORTHAND.fullmatch(expression.strip()):
        shifts["Days"] = -1 if found["base"] == "Yesterday" else 0
    elif found := FORMATTED.fullmatch(expression.strip()):
        moment = found["moment"]
        while shifted := SHIFTED.fullmatch(moment):
            unit, moment, amount = shifted.groups()
            shifts[unit] += int(amount)
        if moment == "Job.yesterday":
            shifts["Days"] -= 1
        elif moment != "Job.planTime":
            raise unknown
    else:
        raise unknown
    offset = "".join(f"{shifts[unit]:+}{suffix}" for unit, suffix in UNITS.items() if shifts[unit])
    letters = [run[0] for run in re.finditer(r"([A-Za-z])\1*", re.sub(r"'[^']*'", " ", found["format"]))]
    if (shifts["Months"] and offset) or not set(letters) <= set(JAVA_TOKENS):
        raise unknown
    of_business_date = found.groupdict().get("base") == "Yesterday" and not {"HH", "mm", "ss"} & set(letters)

    def piece(part: re.Match[str]) -> str:
        if not part["fields"]:
            return (part["literal"] or part[0][-1]).replace("$", "$$")
        fields = re.sub(r"([A-Za-z])\1*", lambda run: JAVA_TOKENS[run[0]], part["fields"])
        if shifts["Months"]:
            return f"$[add_months({fields},{shifts['Months']})]"
        return f"${{{fields}}}" if of_business_date else f"$[{fields}{offset}]"

    return re.sub(
        r"(?P<fields>[A-Za-z]+(?:[-/:._ ]+[A-Za-z]+)*)|'(?P<literal>[^']*)'|\$", piece, found["format"]
    )
