"""What a column's name, or the look of a cell, tells about the column."""

import re

LABEL_NAMES = ("label", "class", "target")

ROW_NAMES = re.compile(r"|Unnamed: 0(\.\d+)?|__index_level_\d+__|\.\.\.1|(?i:row[ ._]?names?)")
"""What pandas and R call the row numbers that they add, which stay with their rows through filters and shuffles."""
IDENTIFIER = re.compile(
    r"(?i:((.*[\W_])?id|sample|specimen|subject|patient|participant|case|record)([\W_]*(no|nr|number|#)\.?)?"
    r"|identifier)|.*[a-z]I[dD]"
)
"""Whole numbers under such a name are identifiers if they are mostly distinct."""
COUNTER = re.compile(r"X|(?i:|#|(s[lr]?\W*)?no\.?|nr\.?|number|index|row|obs)")
"""Under such a name they are identifiers only if they count the rows."""
REMARKS = re.compile(r"(?i)(note|comment|remark)s?")
DATES = re.compile(r"(?i)(.*[\W_])?date([\W_].*)?")

DATE = re.compile(
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|(\d\d?[-/. ](\d\d?|[^\W\d]{3,9})[-/. ]|[^\W\d]{3,9} \d\d?, )(\d\d){1,2})"
    r"([ T]\d\d?:.*)?"
)
DATES_AS_NUMBERS = ((25_000, 55_000), (1900_00_00, 2100_00_00))
"""A spreadsheet's serial numbers from 1968 to 2050, and year, month and day run together."""


def holds_numbered_dates(name: str, mean: float) -> bool:
    return bool(DATES.fullmatch(name)) and any(low < mean < high for low, high in DATES_AS_NUMBERS)
