"""Dates in other scripts and calendars, rewritten as 2020-07-15. ICU knows months and calendars."""

import re
import unicodedata
from bisect import bisect_left
from datetime import UTC, datetime, timedelta
from functools import cache, lru_cache

import polars as pl

from dwsi_ppl.corpus.dates.years import CLOCK, LAST_YEAR
from dwsi_ppl.features.normal_form import DIRECTION_MARKS, fold

_OTHER_SCRIPT = r"[\u0370-\u1fff\u3000-\ud7a3\uff00-\uffef]|\bA\.?H\b"
_BEFORE_CHRIST = re.compile(r"^(?:公元|西元|紀元)?前|기원전|ق\. ?م|до н|π\. ?χ|לפנה|ก่อน")
_HIJRI = "persian", "islamic-umalqura"
# For each calendar, the locales whose names of months are read.
_LOCALES = {
    "gregorian": "ar ar_SY ar_DZ ar_MA fa he th ru uk bg el hi",
    "persian": "fa",
    "islamic-umalqura": "ar fa",
}
_ERAS = {"令和": 2018, "平成": 1988, "昭和": 1925, "大正": 1911, "明治": 1867}  # each one's year 0
_ERAS |= {"民國": 1911, "民国": 1911}
_HAN_NUMBER = re.compile("[〇零元一二三四五六七八九十]+(?=[年月日号號])")
_BUDDHIST = 543  # Thai years are so far ahead.
_LAST_HIJRI = 1500  # An earlier year in Arabic script counts from the Hijra.
MAY_BE_HIJRI = r"(?:^|\D)[١۱][٠-٤۰-۴]\d\d"
_HIJRA = datetime(622, 1, 1, 12, tzinfo=UTC)


def in_western_form(dates: pl.Series) -> pl.Series:
    """Any other date stays as it is."""
    foreign = dates.filter(dates.str.contains(f"{_OTHER_SCRIPT}|[{DIRECTION_MARKS}]")).unique()
    return dates.replace(foreign, list(map(_western, foreign))) if len(foreign) else dates


@lru_cache(maxsize=1 << 16)
def _western(written: str) -> str:
    text = _with_ascii_digits(fold(written)[0])
    if _BEFORE_CHRIST.search(text) and (found := re.search(r"\d+", text)):
        return f"{found[0]} BC"
    for era, zero in _ERAS.items():
        if found := re.search(rf"{era}\s*(\d\d?\d?)(?!\d)", text):
            text = f"{zero + int(found[1])}{text[found.end() :]}"
    numbers = re.findall(r"\d+", re.sub(CLOCK, " ", text))
    years = [number for number in numbers if len(number) > 2]
    if not re.search(_OTHER_SCRIPT, written) or len(years) != 1 or years[0][4:]:
        return text if years else written
    calendar, month = next((found for name, found in _months() if name.search(text)), ("", None))
    year, rest = int(years[0]), [int(number) for number in numbers if number != years[0]]
    if month:
        rest = [month, *rest[:1]]
    elif numbers[0] != years[0]:  # The day comes first. A word before the year is an unknown month.
        rest = [] if re.search(r"\d\W*[^\W\d]+\W*\d{3}", text) else rest[1::-1]
    if re.search("[\u0e01-\u0e5b]", written) and (year > LAST_YEAR or "พ.ศ" in text):
        year -= _BUDDHIST
    elif year < _LAST_HIJRI and (calendar := calendar or _hijri_calendar(written)) in _HIJRI:
        return _gregorian([year, *rest[:2]], calendar)
    return "-".join([f"{year:04}", *(f"{part:02}" for part in rest[:2])])


def _hijri_calendar(written: str) -> str:
    """Which of them a date's marks or digits show, if either."""
    solar, lunar = _HIJRI
    if re.search(r"م(?!\w)|م[يی]لاد", written):  # This stands for AD.
        return ""
    if re.search(r"ش(?!\w)|شمس", written):
        return solar
    if re.search(r"ق|ه[ـ.]|هجر|A\.?H", written):
        return lunar
    return solar if re.search("[۰-۹]", written) else lunar * bool(re.search("[٠-٩]", written))


def _with_ascii_digits(text: str) -> str:
    def of_han(found: re.Match[str]) -> str:
        """As 二〇二〇 is 2020, and 二十五 is 25. The first year of an era is 元."""
        tens, ten, ones = found[0].replace("元", "一").partition("十")
        digits = (tens or "一") + (ones or "〇") if ten else tens
        return "".join(str(int(unicodedata.numeric(digit))) for digit in digits)

    text = _HAN_NUMBER.sub(of_han, re.sub("[公西紀]元(?!前)", "", text))
    return re.sub(r"\d", lambda digit: str(int(digit[0])), text)


def _gregorian(parts: list[int], calendar: str) -> str:
    """A year or a month goes by its middle."""
    wanted = [*parts, *[0, 6, 15][len(parts) :]]

    def in_calendar(days: int) -> list[int]:
        day = _formatted(_HIJRA + timedelta(days), "y M d", f"en@calendar={calendar}")
        return list(map(int, day.split()))

    day = _HIJRA + timedelta(bisect_left(range(366 * _LAST_HIJRI), wanted, key=in_calendar))
    return "-".join(day.date().isoformat().split("-")[: len(parts)])


@cache
def _months() -> list[tuple[re.Pattern[str], tuple[str, int]]]:
    """A pattern for each name, with its calendar and number, the longest first."""
    months = {}
    for calendar, locales in _LOCALES.items():
        for days in range(0, 366, 25):
            day = datetime(2020, 1, 1, 12, tzinfo=UTC) + timedelta(days)
            number = int(_formatted(day, "M", f"en@calendar={calendar}"))
            for locale in locales.split():
                for style in "MMMM", "LLLL", "MMM":
                    name = _formatted(day, style, f"{locale}@calendar={calendar}")
                    months[name] = calendar, number
    names = sorted(zip(fold(*months), months.values(), strict=True), key=lambda m: -len(m[0]))
    # Hebrew joins its word for "in" to the month.
    return [(re.compile(rf"(?<![^\W\dב]){re.escape(n)}(?![^\W\d])"), found) for n, found in names]


def _formatted(day: datetime, pattern: str, locale: str) -> str:
    from icu4py.messageformat import MessageFormat

    return MessageFormat(f"{{day,date,{pattern}}}", locale).format({"day": day})
